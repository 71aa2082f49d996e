"""The cause of the remaining gap goes no further than what was checked."""

import pytest

from gatelens.analysis.explain import explain
from gatelens.analysis.gate import gate
from gatelens.analysis.policy import Policy
from gatelens.faults import RunSigns, Sign
from gatelens.store.staging import Staging
from tests.builders import add_run, codes, row, rows, said, write_run

CLEAN, WORSE = "p " * 40, "f " * 12 + "p " * 28


def test_white_space_after_two_inputs_does_not_explain_the_gap(store):
    new = rows(WORSE, salt="new")
    for case in (20, 21):
        new[case] = row(f"c{case}", 1, "p", salt="new", input=f"Summarise memo c{case}. \n")
    found = explain(store, add_run(store, "old", CLEAN), add_run(store, "new", new))
    assert found.residual.cause == "served"


def test_two_models_with_their_own_chat_templates_differ_in_model(store):
    def run(name, letters, model):
        facts = {"harness": {"name": "lm-eval"}, "prompt": {"template_hash": name}}
        trials = rows(letters, salt=name, system=f"Template of {name}.")
        return add_run(store, name, trials, model={"name": model}, **facts)

    old = run("old", CLEAN, "wren")
    assert explain(store, old, run("new", WORSE, "finch")).residual.cause == "model"
    assert explain(store, old, run("same", WORSE, "wren")).residual.cause == "prompt"


def test_calls_that_another_model_served_lead_the_headline(store):
    old, new = rows(CLEAN), rows(WORSE)
    for trial in (*old, *new):
        trial["messages"][-1]["model"] = "chat"
        if trial["verdict"] == "fail":
            trial["messages"][-1] |= {"model": "chat-mini", "content": "The memo is long."}
    found = explain(store, add_run(store, "old", old), add_run(store, "new", new))
    assert found.residual.evidence.code == "residual_rerouted"
    assert "chat-mini" in said(found.summary[0])


def test_lines_within_three_points_are_of_like_size(store):
    new = "T " * 5 + "u " * 4 + "p " * 31
    trials = [trial | {"counted": 1} if trial["verdict"] is None else trial for trial in rows(new)]
    found = explain(store, add_run(store, "old", CLEAN), add_run(store, "new", trials))
    assert "of like size" in said(*found.summary)


def test_a_report_says_why_a_gate_fails_on_noise(cli, tmp_path):
    pair = write_run(tmp_path, "old", CLEAN), write_run(tmp_path, "new", "f f " + "p " * 38)
    report = cli("report", *pair, "--max-increase", "0.02").out
    assert report.index("from noise") < report.index("fails even so") < report.index("FAIL")
    assert "all the same" not in cli("report", *pair, "--max-increase", "0.2").out


def test_a_run_that_was_stored_without_signs_is_still_searched(store, monkeypatch):
    def survey(self, whole=Staging.survey):
        digest, observed = whole(self)
        return digest, {key: value for key, value in observed.items() if key != "signs"}

    monkeypatch.setattr(RunSigns, "add", lambda *_: Sign.NONE)
    monkeypatch.setattr(Staging, "survey", survey)
    new = rows(WORSE)
    for trial in new[:12]:
        trial["messages"][-1] |= {"content": "[ERROR] Error code: 429 - rate limit", "usage": None}
    runs = add_run(store, "old", CLEAN), add_run(store, "new", new)
    monkeypatch.undo()
    found = explain(store, *runs)
    assert [(one.code, one.trials) for one in found.warnings] == [("error-as-reply", 12)]
    assert found.residual.cause == "unresolved" and "faults_sampled" in codes(found.unchecked)


def test_a_fault_that_is_found_in_a_sample_stands_for_the_whole_run(store, monkeypatch):
    monkeypatch.setattr("gatelens.analysis.pair_faults.MOST_READ", 100)
    new = rows("f p p p " * 100, salt="new")
    for trial in new[::4]:
        trial["messages"][-1]["content"] += "<|im_end|>"
    runs = add_run(store, "old", "p " * 400), add_run(store, "new", new)
    found = explain(store, *runs)
    assert found.residual.cause == "unresolved"
    assert "at least 26 trials" in said(found.summary[0])
    assert gate(store, *runs, Policy(max_increase=0.05)).decision == "undefined"


@pytest.mark.parametrize(("reason", "cause"), [("Killed", "unresolved"), ("Wrong", "served")])
def test_a_new_reason_to_fail_replies_that_did_not_change(store, reason, cause):
    def run(name, letters, why):
        trials = rows(letters)
        for number, trial in enumerate(trials):
            trial["messages"][-1]["content"] += " Done." * ((number + len(name)) % 2)
            failure = "Wrong" if number >= 36 else why
            trial["rationale"] = "Right" if trial["verdict"] == "pass" else failure
        return add_run(store, name, trials)

    old = run("old", "p " * 36 + "f " * 4, "")
    new = run("next", "f " * 12 + "p " * 24 + "f " * 4, reason)
    assert explain(store, old, new).residual.cause == cause


def test_misread_verdicts_lead_though_many_of_their_partners_pass(store):
    def graded(letters, wrong, salt):
        trials = rows(letters, salt=salt)
        for case, trial in enumerate(trials):
            trial["rationale"] = f"Case {case}.\nGRADE: {'I' if case in wrong else 'C'}"
        return trials

    old = add_run(store, "old", graded("p " * 40, range(12), "old"))
    new = add_run(store, "new", graded("p " * 8 + "f " * 14 + "p " * 18, range(8, 22), "new"))
    opening = explain(store, old, new).summary[0]
    assert opening.code == "moved_by_fault" and "opposite" in said(opening)


@pytest.mark.parametrize(("identical", "variant"), [(0, "scorer_changes"), (9, "scorer_moved")])
def test_identical_replies_that_flip_settle_a_scorers_new_words(store, identical, variant):
    old = rows("p " * 50 + "f " * 10)
    new = rows("f " * 30 + "p " * 20 + "f " * 10, salt="new")
    for case, (before, after) in enumerate(zip(old, new, strict=True)):
        before["messages"][-1]["content"] = f"The memo is {case} {'ab'[case % 2]}."
        after["messages"][-1]["content"] = f"The memo is {case} {'ba'[case % 2]}."
        before["rationale"] = after["rationale"] = "Fine." if case < 50 else "Too vague."
        if case < identical:
            after["messages"] = before["messages"]
        if case < 30:
            after["rationale"] = "Unknown heading style."
    found = explain(store, add_run(store, "old", old), add_run(store, "new", new))
    [split] = [one for one in found.summary if one.code == "split"]
    assert (found.residual.cause, split.params["variant"]) == ("unresolved", variant)


def test_cases_that_became_alike_by_losing_text_are_put_down_to_that(store):
    def asked(letters, salt, lost):
        texts = [f"Sum the list {'' if c < lost else [c, c + 7]}, please." for c in range(40)]
        pairs = enumerate(zip(letters.split(), texts, strict=True))
        return [row(f"c{c}", 1, one, salt=salt, input=text) for c, (one, text) in pairs]

    old, new = asked(CLEAN, "old", 0), asked("f " * 16 + "p " * 24, "new", 16)
    found = explain(store, add_run(store, "old", old), add_run(store, "new", new))
    assert found.summary[0].code != "moved_by_fault"
    assert found.residual.cause == "unresolved"


def test_a_scorers_fault_leads_where_the_replies_account_for_nothing(store):
    def scored(failing, opening):
        trials = rows(" ".join("f" if case in failing else "p" for case in range(60)))
        for case, trial in enumerate(trials):
            trial["target"] = str(case + 100) if case < 9 else None
            trial["messages"][-1]["content"] = f"{opening[case % 2]}, the answer is {case + 100}."
        return trials

    old = add_run(store, "old", scored((), ("So", "Well")), judge={"kind": "code"})
    new = add_run(store, "new", scored(range(24), ("Well", "So")), judge={"kind": "code"})
    found = explain(store, old, new)
    assert found.residual.cause == "unresolved"
    assert "in a form that the scorer missed" in said(found.summary[0])
