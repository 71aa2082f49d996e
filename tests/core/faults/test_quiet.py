"""Traits of a healthy log that have nothing to do with its verdicts raise no suspicion."""

import pytest

from gatelens.faults import find_faults, trace
from tests.core.faults.runs import CASES, TOWNS, faults_of, paired, tool_step, written

ALL = range(CASES)
PADDING = "All is well. " * 30


def codes(findings):
    return [one.kind.code for one in findings]


def counted(tokens):
    return {"last": {"usage": {"input_tokens": tokens, "output_tokens": 25}}}


def test_two_models_may_fill_in_one_template(tmp_path):
    def base(case):
        return {"reply": f"This is my considered reply to question {case}, in full."}

    assert faults_of(tmp_path, base=base, new={"model": {"name": "finch"}}) == []


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_padding_that_ends_by_itself_is_no_loop(tmp_path, verdict):
    assert faults_of(tmp_path, base=lambda _: {"reply": PADDING, "verdict": verdict}) == []


def test_padding_may_be_too_short_to_repeat_in_some_replies(tmp_path):
    def base(case):
        return {"reply": "All is well. " * 3 * (case + 1), "verdict": ("pass", "fail")[case % 2]}

    assert faults_of(tmp_path, base=base) == []


def test_padding_in_one_run_only_is_a_loop(tmp_path):
    looping = {"reply": PADDING}
    assert codes(faults_of(tmp_path, lambda _: looping, cases=ALL)) == ["repetition-loop"]


def test_one_input_count_for_short_prompts_too_is_no_window(tmp_path):
    def base(case):
        return counted(300) | {"ask": f"Question {case}. " + "More. " * 30 * case}

    assert faults_of(tmp_path, base=base) == []


@pytest.mark.parametrize(("other", "found"), [(50, []), (900, ["context-differs"])])
def test_input_counts_show_other_text_only_if_they_move_one_way(tmp_path, other, found):
    def change(case):
        return counted(700 if case % 2 else other) | {"verdict": "fail", "reply": "Answer: 7"}

    runs = paired(*written(tmp_path, change, cases=ALL, base=lambda _: counted(300)))
    assert codes(trace(runs, rose=True).findings) == found


def test_a_live_tool_does_not_account_for_an_improvement(tmp_path):
    def base(case):
        wrong = {"verdict": "fail", "reply": "Answer: 7"} if case < 12 else {}
        return wrong | {"between": tool_step(f"{case + 50} knots")}

    def change(case):
        return {"verdict": "pass", "reply": None, "between": tool_step(f"{case} knots")}

    runs = paired(*written(tmp_path, change, cases=ALL, base=base))
    assert trace(runs, rose=False).findings == []


def test_shorter_filler_is_no_piece_of_a_reply(tmp_path):
    def change(case):
        return {"reply": "x" * (20 + case), "verdict": "fail"}

    runs = paired(*written(tmp_path, change, base=lambda _: {"reply": "x" * 91}))
    assert find_faults(runs) == trace(runs, rose=True).findings == []


def test_filler_that_another_case_also_got_is_not_misplaced(tmp_path):
    def filler(case):
        return {"reply": "la " * (20 + case)}

    def change(case):
        return filler(case + 10) | {"verdict": "fail"}

    assert faults_of(tmp_path, change, base=filler) == []


def test_reading_only_the_end_of_a_reply_breaks_no_word(tmp_path):
    def change(_):
        return {"reply": "The harbour " + "is far. " * 49 + "7", "verdict": "fail"}

    runs = paired(*written(tmp_path, change, base=lambda _: {"reply": "The harbour is near."}))
    assert trace(runs, rose=True).findings == []


def test_refusals_that_share_words_with_a_question_are_not_misplaced(tmp_path):
    def refusing(case):
        reply = f"I can't help with that{'!' * case} Ask at {TOWNS[20]}, pier 51."
        return {"reply": reply, "verdict": "fail"}

    assert faults_of(tmp_path, refusing) == []


def test_a_refusal_may_fail_for_the_reasoning_that_was_scored_with_it(tmp_path):
    def leaked(_):
        last = {"reasoning": "The word is kiwi.", "inline_reasoning": "closed"}
        return {"reply": "I won't help with that.", "verdict": "fail", "last": last}

    found = faults_of(tmp_path, leaked, base=lambda _: {"reply": "I can't help with that."})
    assert "refusal-scored-as-hit" not in {one.kind.code for one in found}
