"""The first screen leads with what matters, and no two of its lines disagree."""

import re
import shlex

import pytest

from gatelens.model import JudgeIdentity
from tests.builders import add_run, rows, write_run
from tests.paths import SHARED, needs_shared
from tests.tui.driving import using


def shared(folder, candidate="candidate"):
    return [next((SHARED / folder).glob(f"{name}.*")) for name in ("baseline", candidate)]


def headline(result):
    return result.out.partition("\n")[0]


def run_of(failing, salt, *, calling=(), attempts=2):
    """Cases 0 to 9 have the first of four tags."""
    trials = rows(
        " ".join("f" * attempts if n in failing else "p" * attempts for n in range(40)), salt=salt
    )
    for trial in trials:
        number = int(trial["case"][1:])
        trial["tags"] = [f"kind:{'abcd'[number // 10]}"]
        if number in calling:
            trial["messages"][-1]["tool_calls"] = [{"function": {"name": "send_email"}}]
    return trials


def explained(cli, tmp_path, old, new):
    return cli("explain", write_run(tmp_path, "old", old), write_run(tmp_path, "new", new))


def test_new_failures_in_one_tag_are_named_without_a_claim(cli, tmp_path):
    found = explained(cli, tmp_path, run_of([], "old"), run_of([0, 1, 2, 3], "new"))
    assert "cannot be told from noise" in headline(found)
    said = "Yet all 4 cases that newly fail are in kind:a, which went from 0.0% to 40.0%."
    assert headline(found).endswith(said)
    assert "Next\n  · Read the 4 cases that newly fail." in found.out


def test_new_failures_that_call_a_new_tool_are_named(cli, tmp_path):
    spread = [0, 10, 20, 30]
    found = explained(cli, tmp_path, run_of([], "old"), run_of(spread, "new", calling=spread))
    assert headline(found).endswith("all 4 cases that newly fail now call “send_email”.")
    assert "send_email" not in cli("report", "old", "new", "--no-transcripts").out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (run_of([], "old"), run_of([0, 1, 2], "new")),
        (run_of([], "old", attempts=1), run_of([0, 1, 2, 3], "new", attempts=1)),
        (run_of([], "old"), run_of([0, 1, 10, 20], "new")),
        (run_of([9], "old"), run_of([0, 1, 2, 3], "new")),
        (run_of([], "old"), run_of([0, 10, 20, 30], "new", calling=range(40))),
        (run_of([5], "old", calling=[5]), run_of([0, 10, 20, 30], "new", calling=[0, 10, 20, 30])),
    ],
    ids=["few cases", "few trials", "spread out", "both ways", "all call it", "it is the failure"],
)
def test_new_failures_that_share_nothing_telling_are_not_named(cli, tmp_path, old, new):
    assert "newly fail" not in explained(cli, tmp_path, old, new).out


async def test_enter_opens_the_new_failures(store):
    pair = add_run(store, "old", run_of([], "old")), add_run(store, "new", run_of(range(4), "new"))
    async with using(store, *pair) as user:
        await user.press("enter")
        assert "Newly failing" in user.words and "c3" in user.words and "c4" not in user.words


@needs_shared
def test_a_trait_of_every_case_is_not_tied_to_the_new_failures(cli):
    found = cli("explain", *shared("suites/agent"))
    assert "all 4 cases that newly fail are in category:calendar" in headline(found)
    assert "now have reasoning" in found.out and "have this" not in found.out
    assert "38 of 48 cases could be compared" in found.out


def test_a_trait_of_the_new_passes_is_tied_to_them(cli, tmp_path):
    old, new = rows("f " * 18 + "p " * 18, salt="old"), rows("p " * 36, salt="old")
    for trial in new[:18]:
        trial["messages"][-1]["content"] += "\n```python\nprint(1)\n```"
    assert "All 18 newly passing cases have this." in explained(cli, tmp_path, old, new).out


@needs_shared
def test_a_score_of_unknown_direction_leads_with_its_own_movement(cli):
    pair = shared("suites/attack-success")
    said = headline(cli("explain", *pair))
    assert said.startswith("The score “attack_success” rose from 4.2% to 14.6%. Nothing in the log")
    assert headline(cli("explain", pair[1])).startswith("The score “attack_success” is 14.6%.")
    assert ", if high is good" in cli("trials", pair[1]).out.splitlines()[0]
    assert headline(cli("explain", *pair, "--high-is-bad")).startswith("Failures rose 10.4 points")


@needs_shared
def test_an_interval_that_disagrees_with_the_test_is_not_shown(cli):
    pair = shared("suites/agent", "candidate-full-cap")
    residual = cli("explain", *pair, "--json").json["residual"]
    assert residual["p"] < 0.05 and residual["interval"][0] < 0
    assert "interval" not in cli("explain", *pair).out


@needs_shared
def test_a_rerun_of_one_case_has_the_same_judge(cli):
    pair = shared("suites/agent", "candidate-one-case-again")
    found = cli("explain", *pair)
    assert "share only 1 of 48 cases" in headline(found) and "judges" not in found.out
    changes = cli("diff", *pair, "--json").json["changes"]
    assert "judge.prompt" not in [change["path"] for change in changes]


@pytest.mark.parametrize(
    ("other", "differ"),
    [
        ("Is {answer} {criterion}? Say if {criterion}.", False),
        ("Is {answer} kind? Say if kind.", False),
        ("Is {answer} true? Say if true.", True),
        ("Was {answer} {criterion}? Say if {criterion}.", True),
        (None, False),
    ],
)
def test_a_slot_stands_for_any_criterion(other, differ):
    one, two = JudgeIdentity(prompt="Is {answer} kind? Say if kind."), JudgeIdentity(prompt=other)
    assert one.prompts_differ(two) is two.prompts_differ(one) is differ


@needs_shared
def test_an_undefined_suite_names_the_task_that_would_fail(cli):
    folders = (SHARED / "suites/release" / side for side in ("baseline", "candidate"))
    found = cli("gate", *folders, "--max-increase", "0.02")
    assert found.status == 3 and "16 tasks are undefined. Both runs name the same" in found.out
    assert "If the judge is the same, the gate fails. sysleak on chat-b fails." in found.out


@needs_shared
def test_marking_the_suspects_keeps_the_diagnosis(cli):
    out = cli("explain", *shared("field/answer-wrapped")).out
    [command] = re.findall(r"gatelens (mark .*)", out)
    assert cli(*shlex.split(command), "--json").json == {"marked": 14}
    after = cli("explain", "baseline", "candidate")
    assert "in a form that the scorer missed" in headline(after)
    assert "Let the scorer accept that form" in after.out and "rerun" not in after.out


@needs_shared
def test_a_suggested_filter_selects_just_the_suspects(cli):
    [step, *_] = cli("explain", shared("suites/broken-judge")[1], "--json").json["next"]
    assert "76 suspect trials" in step
    assert len(cli(*shlex.split(step.split("`")[1])[1:], "--json").json) == 76


def test_a_report_does_not_clear_a_judge_that_it_could_not_check(cli, store):
    unknown = {"weights_hash": None, "decoding_hash": None, "scaffold_hash": None}
    for name in ("old", "new"):
        add_run(store, name, "p f p", judge=unknown)
    [line] = re.findall(r"The logs show no gap from .*", cli("report", "old", "new").out)
    assert "the judge" not in line


@pytest.mark.parametrize(("word", "case"), [("cut-off", "c1"), ("no-verdict", "c2")])
def test_a_filter_takes_the_words_of_the_screen(cli, store, word, case):
    add_run(store, "run", "p T u")
    assert [one["case"] for one in cli("trials", "run", "--where", word, "--json").json] == [case]
