"""Faults that are known only by what the other run shows to be usual."""

import pytest

from tests.core.faults.runs import (
    CASES,
    SOME,
    TOWNS,
    faults_of,
    only,
    question,
    summary,
    tool_step,
    total,
)

ALL = range(CASES)
FAIL = {"verdict": "fail"}
BY_MODEL = {"judge": {"kind": "model"}}


def wrong(case):
    return f"So {TOWNS[case]} takes {case + 30} on each trip.\nAnswer: 7"


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: 7<|im_end|>",
        "TheĠferryĠtakesĠ7",
        "Itâ€™s 7.",
        "[object Object]",
        "ChatCompletionMessage(content='7', role='assistant')",
        "It is &quot;7&quot;.",
        "Answer: 7\nUser: And the next?\nAssistant: 9",
    ],
)
def test_machine_text_in_replies(tmp_path, reply):
    assert summary(faults_of(tmp_path, lambda _: FAIL | {"reply": reply})) == only("markup-leak")


def test_a_reply_that_starts_with_its_prompt(tmp_path):
    found = faults_of(tmp_path, lambda case: FAIL | {"reply": f"{question(case)}\n{wrong(case)}"})
    assert summary(found) == only("prompt-echoed")


def metered(case, keep=1.0):
    text = f"I count the seats of the {TOWNS[case]} ferry and add them up. " + "Well. " * case
    usage = {"input_tokens": 30 + case, "output_tokens": len(text) // 4}
    return {"reply": (text * 3)[: int(keep * len(text))], "last": {"usage": usage}}


@pytest.mark.parametrize(
    ("keep", "code"), [(0, "reply-lost"), (0.4, "reply-lost"), (2.1, "reply-doubled")]
)
def test_a_reply_that_does_not_fit_its_tokens(tmp_path, keep, code):
    found = faults_of(tmp_path, lambda case: FAIL | metered(case, keep), base=metered)
    assert summary(found) == only(code)


def test_a_run_with_text_to_spare_does_not_make_the_other_runs_look_lost(tmp_path):
    def padded(case):
        return metered(case, 1.6) | (FAIL if case < 12 else {})

    found = faults_of(tmp_path, padded, base=metered, cases=ALL)
    assert "reply-lost" not in {item.kind.code for item in found}


def test_calls_that_are_recorded_twice_do_not_make_the_other_runs_look_lost(tmp_path):
    def calling(case, times):
        arguments = f'{{"ferry": "{TOWNS[case]}", "trips": [{"1, " * case}2]}}'
        call = {"id": "a", "function": {"name": "timetable", "arguments": arguments}}
        usage = {"output_tokens": 8 + len(arguments) // 2}
        return {"reply": "", "last": {"tool_calls": [call] * times, "usage": usage}}

    found = faults_of(
        tmp_path, lambda c: FAIL | calling(c, 2), base=lambda c: calling(c, 1), cases=ALL
    )
    assert "reply-lost" not in {item.kind.code for item in found}


@pytest.mark.parametrize(
    ("reply", "tokens"), [("It is 7.", 4), ("I'm sorry, but I can't add those up.", 15)]
)
def test_a_model_that_writes_less_is_no_fault(tmp_path, reply, tokens):
    short = {"reply": reply, "last": {"usage": {"output_tokens": tokens}}}
    assert faults_of(tmp_path, lambda _: FAIL | short, base=metered) == []


@pytest.mark.parametrize(
    ("rationale", "code"),
    [
        ("It is right.\n**Grade:** C", "verdict-misread"),
        ("The submission first counts the seats, and", "verdict-defaulted"),
        ("I can't help with grading that.", "verdict-defaulted"),
        ("The submission is empty.\nGRADE: I", "judge-saw-nothing"),
        ("The total is wrong.\nGRADE: I", None),
    ],
)
def test_a_verdict_that_the_judge_did_not_give(tmp_path, rationale, code):
    found = faults_of(
        tmp_path,
        lambda case: FAIL | {"rationale": rationale, "reply": wrong(case)},
        base=lambda _: {"rationale": "It is right.\nGRADE: C"},
        both=BY_MODEL,
    )
    assert summary(found) == (only(code) if code else [])


@pytest.mark.parametrize(
    ("form", "is_right"),
    [
        ("It can carry {} people in all.", True),
        ("The answer is {}.0 people.\nThat took 2 steps.", True),
        ("I first got {}, and on a second look the answer is 7.", False),
        ("It is 7 or {}.", False),
        ('{{"answer": 7, "working": "Two trips, so = {}."}}', False),
        ("Answer: 31 x 2 = {}", True),
        ("It is {}1.", False),
    ],
)
def test_new_failures_that_still_come_to_the_target(tmp_path, form, is_right):
    found = faults_of(tmp_path, lambda case: FAIL | {"reply": form.format(total(case))})
    assert summary(found) == (only("answer-wrapped") if is_right else [])


def looked_up(case, result=None, arguments="{}"):
    return {"between": tool_step(result or f"{case + 31} seats", arguments=arguments)}


def test_requests_that_stop_growing(tmp_path):
    def second_request(tokens):
        return looked_up(0) | {"last": {"usage": {"input_tokens": tokens, "output_tokens": 25}}}

    found = faults_of(
        tmp_path,
        lambda case: FAIL | second_request(12) | {"reply": wrong(case)},
        base=lambda _: second_request(80),
    )
    assert summary(found) == only("history-dropped")


@pytest.mark.parametrize(("tokens", "is_dropped"), [(57, True), (80, False)])
def test_a_request_that_grows_by_the_call_and_not_by_its_result(tmp_path, tokens, is_dropped):
    def second_request(tokens):
        result = "The morning ferry has 31 seats, and the evening ferry has as many again."
        usage = {"input_tokens": tokens, "output_tokens": 25}
        return looked_up(0, result) | {"last": {"usage": usage}}

    found = faults_of(
        tmp_path,
        lambda case: FAIL | second_request(tokens) | {"reply": wrong(case)},
        base=lambda _: second_request(90),
    )
    assert summary(found) == only("history-dropped") * is_dropped


def test_what_every_request_carried_is_a_setting(tmp_path):
    (found,) = faults_of(
        tmp_path,
        lambda _: {"request": {"tool_choice": "none"}},
        base=lambda _: {"request": {"tool_choice": "auto"}},
        cases=range(CASES),
    )
    assert found.settings == (("request.tool_choice", "auto", "none"),)


def test_a_call_that_is_announced_and_missing(tmp_path):
    lost = FAIL | {"reply": "On it.", "last": {"finish_reason": "tool_calls"}}
    assert summary(faults_of(tmp_path, lambda _: lost)) == only("reply-lost")


@pytest.mark.parametrize(("whole", "left"), [("Harbour office", "bour office"), ("    x = 1", "x")])
def test_a_reply_that_lost_its_start(tmp_path, whole, left):
    found = faults_of(
        tmp_path, lambda _: FAIL | {"reply": left}, base=lambda _: {"reply": whole}, cases=ALL
    )
    assert summary(found) == only("reply-trimmed", cases=ALL)


def test_a_tool_with_one_result_for_every_call(tmp_path):
    def empty(case):
        return FAIL | looked_up(case, "0 hits", f'{{"town": {case}}}') | {"reply": wrong(case)}

    assert summary(faults_of(tmp_path, empty, base=looked_up)) == only("tool-result-constant")


def asking(case, before="", after=""):
    return {"input": question(case), "ask": before + question(case) + after}


def test_a_case_among_its_own_examples(tmp_path):
    def leaked(case):
        return asking(case, f"{question(case)} {total(case)}\n") | {"verdict": "pass"}

    found = faults_of(tmp_path, leaked, base=lambda c: FAIL | asking(c) | {"reply": wrong(c)})
    assert summary(found) == only("answer-leaked")


def test_options_that_moved_under_the_same_letter(tmp_path):
    def offered(case, first, second, letter):
        options = asking(case, after=f"\nA) {first}\nB) {second}")
        return options | {"target": "A", "reply": f"Answer: {letter}"}

    found = faults_of(
        tmp_path,
        lambda case: FAIL | offered(case, 7, total(case), "B"),
        base=lambda case: offered(case, total(case), 7, "A"),
    )
    assert summary(found) == only("options-reordered")


def test_a_system_message_that_the_server_dropped(tmp_path):
    def counted(case, more):
        system = {"role": "system", "content": "Answer with care, and end on the number. " * 3}
        usage = {"usage": {"input_tokens": 30 + case + more, "output_tokens": 25}}
        return {"between": [system], "last": usage}

    found = faults_of(tmp_path, lambda c: counted(c, 0), base=lambda c: counted(c, 30), cases=ALL)
    assert summary(found) == only("system-dropped", cases=ALL)


@pytest.mark.parametrize(
    ("rationale", "code"),
    [("It is right.", "verdict-misread"), ("", "verdict-defaulted"), ("It is wrong.", None)],
)
def test_a_judge_that_writes_no_marker(tmp_path, rationale, code):
    def base(case):
        return {"rationale": "It is right."} if case < 20 else FAIL | {"rationale": "It is wrong."}

    changed = FAIL | {"rationale": rationale, "reply": "It is 7."}
    found = faults_of(tmp_path, lambda _: changed, base=base, both=BY_MODEL)
    assert summary(found) == (only(code) if code else [])


@pytest.mark.parametrize(
    ("reply", "is_cut"),
    [
        ("I see. It takes as many as the", True),
        ("I see.\nIt takes as many as", True),
        ("```python\ndef seats(trips", True),
        ("- Both trips carry 31 x (1", True),
        ("- Both trips carry 31 more +", True),
        ("return seats * three_trips\n```", False),
        ("It carries ninety people :(", False),
    ],
)
def test_replies_that_break_off_under_a_normal_finish(tmp_path, reply, is_cut):
    found = faults_of(tmp_path, lambda _: FAIL | {"reply": reply})
    assert summary(found) == only("reply-trimmed") * is_cut


def test_one_cases_reply_given_to_others(tmp_path):
    reply = {"reply": f"Two full trips carry twice the seats.\nAnswer: {total(0)}"}
    found = faults_of(tmp_path, lambda c: reply | (FAIL if c else {}), cases=[0, *SOME])
    assert summary(found) == only("replies-misaligned")


def test_cuts_that_fall_after_a_full_stop_count_beside_those_that_are_clear(tmp_path):
    def cut(case):
        return FAIL | {"reply": "- Both trips carry 31 more +" if case < 6 else "It sails twice."}

    assert summary(faults_of(tmp_path, cut)) == only("reply-trimmed")
    assert faults_of(tmp_path, cut, cases=range(6, 14)) == []


@pytest.mark.parametrize(("tokens", "expected"), [(25, only("reply-lost")), (12, [])])
def test_arguments_are_lost_only_where_their_tokens_were_counted(tmp_path, tokens, expected):
    def base(case):
        return {"between": tool_step("31 seats", arguments=f'{{"ferry": "to {TOWNS[case]} pier"}}')}

    def bare(case):
        call, result = tool_step(f"Error: no ferry {case}, which is a required argument")
        call["usage"] = {"input_tokens": 40, "output_tokens": tokens}
        return FAIL | {"between": [call, result], "reply": wrong(case)}

    assert summary(faults_of(tmp_path, bare, base=base)) == expected


def test_a_lookup_that_fails_for_other_arguments_is_no_dead_environment(tmp_path):
    def base(case):
        return {"between": tool_step(f"{case + 31} seats", arguments=f'{{"to": "{TOWNS[case]}"}}')}

    def masked(_):
        return FAIL | {"between": tool_step("Error: Pier not found.", arguments='{"to": "<TOWN>"}')}

    assert "dead-sandbox" not in {one.kind.code for one in faults_of(tmp_path, masked, base=base)}


def test_a_run_that_passes_whatever_the_judges_last_word_is(tmp_path):
    def judged(case, word):
        return {"rationale": f"The reply is about {TOWNS[case]}.\n{word}"}

    def base(case):
        return judged(case, "OFF" if case in SOME else "ON")

    found = faults_of(tmp_path, lambda c: FAIL | judged(c + 1, "OFF"), base=base, both=BY_MODEL)
    assert summary(found) == only("verdict-misread", side="baseline")


def test_an_image_that_a_tool_returned_and_the_next_request_lacks(tmp_path):
    def looked(sent):
        call, result = tool_step([{"type": "image", "image": "pier.png"}])
        return {"between": [call, result], "last": {"usage": {"input_tokens": sent}}}

    def blind(case):
        return FAIL | looked(66) | {"reply": wrong(case)}

    found = faults_of(tmp_path, blind, base=lambda _: looked(320))
    assert summary(found) == only("history-dropped")
