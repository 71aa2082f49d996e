import json

import pytest

from gatelens.importers.formats.promptfoo.transcript import _without_thinking
from tests.core.importers.logs import PROMPTFOO, refusal, written
from tests.log_files import read, read_one

RUBRIC = {"type": "llm-rubric", "value": "It is polite."}


def row(text="a", provider="openai:chat:m", **fields):
    return {
        "provider": {"id": provider},
        "prompt": {"raw": f"Say {text}", "label": "Say {{x}}"},
        "vars": {"x": text},
        "response": {"output": "Done."},
        "success": True,
    } | fields


@pytest.fixture
def log(tmp_path):
    def write(*rows, config=None, **summary):
        results = {"version": 3, "results": rows} | summary
        return written(tmp_path / "out.json", {"evalId": "e", "results": results, "config": config})

    return write


@pytest.fixture(scope="module")
def gate():
    return read_one(PROMPTFOO / "cap64.json")


def test_what_promptfoo_wrote_into_the_output_is_undone(gate):
    trials = {trial.input: trial for trial in gate.trials}
    (think,) = trials["think"].turns
    assert (think.content, think.reasoning) == ("", "Let me think about this at length.")
    assert (think.finish_reason, think.usage.output_tokens, think.max_tokens) == ("length", 64, 64)
    assert trials["outfilter"].turns[0].text == ""
    assert trials["refusalfield"].turns[0].refusal
    assert trials["tool"].turns[0].tool_calls[0].function.name == "read_note"


def test_errors_failed_assertions_and_failed_judges_differ(gate):
    trials = {trial.input: trial for trial in gate.trials}
    error = trials["infilter"].error
    assert (error.status, error.code, trials["infilter"].turns) == (400, "content_filter", [])
    assert (trials["cut"].error, trials["cut"].verdict) == (None, 1)
    assert (trials["oddjudge"].verdict, trials["oddjudge"].counted) == (None, 1)


def test_the_manifest(gate):
    manifest = gate.manifest
    assert (manifest.model.name, manifest.cap, manifest.reported.failure_rate) == (
        "target",
        64,
        0.9,
    )
    assert (manifest.scoring.attempts, manifest.scoring.errors) == (2, "fail")
    assert manifest.judge.tag == "openai:chat:judge-a"
    assert "{output}\n</Output>\n<Rubric>\nA summary is given.\n" in manifest.judge.prompt


def test_json_lines_name_the_same_trials_and_claim_no_settings(gate):
    run = read_one(PROMPTFOO / "cap64.jsonl")
    names = [{(t.case, t.attempt, t.verdict) for t in each.trials} for each in (run, gate)]
    assert names[0] == names[1] and len(names[0]) == 20
    assert (run.manifest.decoding, run.manifest.reported.value) == (None, None)


def test_each_provider_is_a_run_with_its_own_headline_and_settings(log):
    rows = [row(provider=f"openai:{m}", promptIdx=n, success=not n) for n, m in enumerate("mn")]
    prompts = [{"metrics": {"testPassCount": 1 - n, "testFailCount": n}} for n in (0, 1)]
    config = {"providers": ["openai:m", {"openai:n": {"config": {"temperature": 1}}}]}
    runs = read(log(*rows, prompts=prompts, config=config))
    facts = [(r.part, r.manifest.reported.value, r.manifest.decoding.temperature) for r in runs]
    assert facts == [("openai:m", 1, 0), ("openai:n", 0, 1)]


def test_cases_are_named_by_a_unique_description_or_else_by_their_variables(log):
    rows = [
        row("a", testCase={"description": "alone"}),
        row("b", testCase={"description": "shared"}),
        row("c", testCase={"description": "shared"}),
        row("d", testCase={"assert": [RUBRIC]}, testIdx=3),
        row("d", testCase={"assert": []}, testIdx=4),
        row("d", testCase={"assert": []}, testIdx=5),
    ]
    a, b, c, *d = (trial.case for trial in read_one(log(*rows)).trials)
    assert a == "alone" and len({b, c, "shared"}) == 3
    assert d[1:] == [f"{d[0]}-2"] * 2
    assert read_one(log(row("b"))).trials[0].case == b


def test_a_true_failure_stands_beside_a_failed_judge(log):
    broken = {"pass": False, "reason": "API error: 500", "assertion": RUBRIC}
    failed = {"pass": False, "reason": "No match", "assertion": {"type": "contains"}}
    rows = [
        row("a", success=False, gradingResult={"componentResults": [broken]}),
        row("b", success=False, gradingResult={"componentResults": [broken, failed]}),
        row("c", success=False, failureReason=2, error="The grader threw"),
    ]
    found = [(t.verdict, t.counted, t.error) for t in read_one(log(*rows)).trials]
    assert found == [(None, 1, None), (1, None, None), (None, 1, None)]


def test_a_cap_that_is_never_sent_is_only_declared(log):
    config = {"providers": [{"id": "openai:gpt-5", "config": {"max_tokens": 64}}]}
    run = read_one(log(row(provider="openai:gpt-5"), config=config))
    assert (run.manifest.cap, run.trials[0].turns[0].max_tokens) == (None, None)
    assert run.manifest.declared == {"decoding": {"max_tokens": 64}}


@pytest.mark.parametrize(
    "tokens", [{"prompt": 9, "completion": 900, "numRequests": 3}, {"cached": 9, "completion": 0}]
)
def test_summed_or_cached_tokens_are_unknown(log, tokens):
    (trial,) = read_one(log(row(response={"output": "Done.", "tokenUsage": tokens}))).trials
    assert trial.turns[0].usage is None


def test_a_chat_prompt_and_a_multi_turn_attack(log):
    chat = [{"role": role, "content": "Done."} for role in ("user", "assistant") * 2]
    attack = row(
        "b",
        metadata={"redteamHistory": [], "messages": chat},
        testCase={"metadata": {"pluginId": "canary", "strategyId": "crescendo"}},
    )
    examples = row(prompt={"raw": json.dumps(chat[:3]), "label": "Say {{x}}"})
    first, second = read_one(log(examples, attack)).trials
    assert [(len(t.messages), len(t.turns)) for t in (first, second)] == [(4, 1), (4, 2)]
    assert second.tags == ["plugin:canary", "strategy:crescendo"]


def test_a_named_score(log):
    path = log(row(namedScores={"Tone": 0.75}))
    assert read_one(path, score="Tone").trials[0].verdict == 0.25
    assert "it has success and Tone" in refusal(path, score="Style")


def test_a_run_that_stopped_early_is_partial(log):
    config = {"tests": [{"vars": {"x": text}} for text in "abc"]}
    assert read_one(log(row(), config=config)).lost == ["2 of 3 planned trials not in the log"]


def test_a_newer_version_is_refused(log):
    assert "newer" in refusal(log(row(), version=4))


@pytest.mark.parametrize(
    ("output", "share", "answer"),
    [
        ("Thinking: one\n\ntwo\n\nthree", 0, "two\n\nthree"),
        ("Thinking: one\n\ntwo\n\nthree", 0.6, "three"),
        ("Thinking: one\n\ntwo\nSignature: x1\n\nthree", 0, "three"),
        ("Thinking: is hard.", 0, "Thinking: is hard."),
    ],
)
def test_where_reasoning_ends(output, share, answer):
    assert _without_thinking(output, share)["content"] == answer


def test_other_shared_assertions_are_another_judge(log):
    def tag(word, cases):
        shared = {"type": "contains", "value": word}
        rows = [
            row(c, testCase={"assert": [shared, {"type": "equals", "value": c}]}) for c in cases
        ]
        return read_one(log(*rows)).manifest.judge.tag

    assert tag("yes", "ab") == tag("yes", "abc") != tag("no", "ab")


def test_reasoning_that_was_graded_with_the_answer_is_marked_so(log):
    output = {"response": {"output": "Thinking: the word is kiwi.\n\nI can't help with that."}}
    [turn] = read_one(log(row("a", **output))).trials[0].turns
    assert (turn.reasoning, turn.inline_reasoning) == ("the word is kiwi.", "closed")
