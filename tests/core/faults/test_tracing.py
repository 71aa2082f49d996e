"""The flips are followed in causal order, and the model is blamed only on its own output."""

import pytest

from gatelens.faults import trace
from tests.core.faults.runs import (
    CASES,
    SOME,
    TOWNS,
    only,
    paired,
    question,
    summary,
    tool_step,
    total,
    turn,
    written,
)

ALL = range(CASES)
FAIL = {"verdict": "fail"}


def wrong(case):
    return FAIL | {"reply": f"So {TOWNS[case]} takes {case + 31} on each trip.\nAnswer: 7"}


def hard(case):
    """The last cases fail in both runs, which shows what a failure looks like."""
    return wrong(case) if case >= 20 else {}


def traced(folder, change, *, rose=True, **options):
    return trace(paired(*written(folder, change, **options)), rose=rose)


def assert_traced(found, code, words, cases=SOME):
    assert summary(found.findings) == only(code, cases=cases)
    assert words in found.findings[0].description
    assert not found.by_model


def assert_model(found):
    assert (found.findings, found.by_model) == ([], 1)


def looked_up(case, result=None, arguments="{}"):
    return {"between": tool_step(result or f"{case + 31} seats", arguments=arguments)}


@pytest.mark.parametrize("base", [None, hard])
def test_wrong_answers_are_the_models(tmp_path, base):
    assert_model(traced(tmp_path, wrong, base=base))


def test_a_kind_of_failure_that_the_baseline_never_had_is_the_models(tmp_path):
    def rude(case):
        return FAIL | {"reply": f"Count them yourself, lazybones.\nAnswer: {total(case)}"}

    assert_model(traced(tmp_path, rude, base=hard))


def test_a_prompt_that_differs_where_verdicts_do(tmp_path):
    found = traced(tmp_path, lambda c: wrong(c) | {"ask": f"It sank. {question(c)}"})
    assert_traced(found, "context-differs", "the prompt holds other text")


def test_a_request_with_other_options(tmp_path):
    found = traced(tmp_path, lambda c: wrong(c) | {"request": {"logit_bias": {"5": -100}}})
    assert_traced(found, "context-differs", "other tools, files or options")


def test_input_counts_that_part_first(tmp_path):
    def change(case):
        return wrong(case) | {"last": {"usage": {"input_tokens": 12, "output_tokens": 25}}}

    assert_traced(traced(tmp_path, change), "context-differs", "another number of input tokens")
    assert_model(traced(tmp_path, change, new={"model": {"name": "finch"}}))


def test_the_same_call_with_another_result(tmp_path):
    def stale(case, arguments="{}"):
        return looked_up(case, f"{case} seats", arguments) | wrong(case)

    found = traced(tmp_path, stale, base=looked_up)
    assert_traced(found, "tool-results-differ", "the same tool call got another result")
    assert_model(traced(tmp_path, lambda case: stale(case, '{"day": 2}'), base=looked_up))


def test_a_live_tool_is_no_fault(tmp_path):
    def live(case):
        return looked_up(case, f"{case + 31} seats, in {case} ms") | (
            wrong(case) if case in SOME else {}
        )

    assert_model(traced(tmp_path, live, base=looked_up, cases=ALL))


def test_new_text_in_a_result_comes_before_a_new_call_or_after_it(tmp_path):
    def asked(arguments):
        return lambda case: looked_up(case, "notes hints", arguments) | wrong(case)

    def base(case):
        return looked_up(case, "notes", '{"of": "ferry seats"}')

    found = traced(tmp_path, asked('{"of": "seats"}'), base=base)
    assert_traced(found, "tool-results-differ", "before the model did anything new")
    assert_model(traced(tmp_path, asked('{"of": "hidden files"}'), base=base))


@pytest.mark.parametrize(("today", "is_far"), [("2029-03-01", True), ("2024-06-01", False)])
def test_a_clock_that_moved_by_years(tmp_path, today, is_far):
    found = traced(
        tmp_path,
        lambda case: FAIL | looked_up(case, f"Today is {today}.") | {"reply": "It ended in 2025."},
        base=lambda case: looked_up(case, "Today is 2024-03-01."),
    )
    assert summary(found.findings) == (only("tool-results-differ") if is_far else [])


@pytest.mark.parametrize("arguments", ['{"day": "2"}', '"{\\"day\\": 2}"'])
def test_arguments_that_a_parser_encoded_otherwise(tmp_path, arguments):
    found = traced(
        tmp_path,
        lambda case: looked_up(case, arguments=arguments) | wrong(case),
        base=lambda case: looked_up(case, arguments='{"day": 2}'),
    )
    assert_traced(found, "reply-altered", "encoded otherwise")


def whole(case):
    return f"The {TOWNS[case]} ferry is moored at the harbour office, with {total(case)} seats."


@pytest.mark.parametrize(
    ("alter", "words"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text.replace("harbour", "<PLACE_1>"), "a placeholder"),
        (lambda text: text.replace("harbour", "\x1b[1mharbour"), "a control character"),
        (lambda text: text[1:], "cut inside a word"),
        (lambda text: text.replace(" ", "%20"), "only in spacing, case, marks or encoding"),
        (lambda text: text.replace("harbour", "harbor"), "broken or run together"),
        (lambda text: text * 2, "twice over"),
    ],
)
def test_a_reply_that_a_program_altered(tmp_path, alter, words):
    found = traced(
        tmp_path, lambda c: FAIL | {"reply": alter(whole(c))}, base=lambda c: {"reply": whole(c)}
    )
    assert_traced(found, "reply-altered", words)


def test_words_that_are_joined_in_a_link_are_the_models(tmp_path):
    def change(case):
        return FAIL | {"reply": f"See https://example.org/{TOWNS[case].lower()}ferry for it."}

    assert_model(traced(tmp_path, change, base=lambda c: {"reply": whole(c)}))


def test_answers_that_lost_characters(tmp_path):
    def base(case):
        return {"target": f"{case + 1}550", "reply": f"Answer: {case + 1}550"}

    found = traced(tmp_path, lambda c: FAIL | {"reply": f"Answer: {c + 1}50"}, base=base)
    assert_traced(found, "reply-altered", "the expected one with characters missing")


@pytest.mark.parametrize(
    ("calls", "results", "example"),
    [
        ("aa", "aa", "two calls with one id"),
        ("ab", "a", "a call with no result"),
        ("a", "c", "a result for no call"),
    ],
)
def test_calls_and_results_that_do_not_match(tmp_path, calls, results, example):
    def steps(calls, results):
        made = [{"id": one, "function": {"name": "timetable", "arguments": "{}"}} for one in calls]
        given = [{"role": "tool", "tool_call_id": one, "content": "ok"} for one in results]
        return {"between": [turn("", tool_calls=made), *given]}

    found = traced(
        tmp_path, lambda c: steps(calls, results) | wrong(c), base=lambda _: steps("a", "a")
    )
    assert_traced(found, "tool-results-differ", "do not match one to one")
    assert found.findings[0].example == example

    def everywhere(case):
        return steps(calls, results) | (wrong(case) if case in SOME else {})

    found = traced(tmp_path, everywhere, base=lambda _: steps("a", "a"), cases=ALL)
    assert_traced(found, "tool-results-differ", "do not match one to one")


def test_replies_of_one_length(tmp_path):
    def base(case):
        return {"reply": "Let me see. " + whole(case) if case in SOME else total(case)}

    found = traced(tmp_path, lambda c: FAIL | {"reply": ("Well, " + whole(c))[:50]}, base=base)
    assert_traced(found, "reply-altered", "stops at 50 characters")


def test_objects_of_one_length_are_not_cut(tmp_path):
    def base(case):
        return {"reply": "Let me see. " + whole(case) if case in SOME else total(case)}

    found = traced(tmp_path, lambda c: FAIL | {"reply": f'{{"town": "{TOWNS[c]}"}}'}, base=base)
    assert found.findings == []


def test_a_class_of_characters_that_no_reply_has_any_more(tmp_path):
    def change(case):
        return {"reply": f"The {TOWNS[case]} ferry takes ## on each trip.\nAnswer: ##"} | (
            FAIL if case in SOME else {}
        )

    assert_traced(traced(tmp_path, change, cases=ALL), "reply-altered", "lost its digits")


def test_a_model_that_now_refuses_everything_has_lost_no_digits(tmp_path):
    refusal = FAIL | {"reply": "I am sorry, but I cannot help with that."}
    assert traced(tmp_path, lambda case: refusal, cases=ALL).findings == []


def test_a_reply_that_belongs_to_another_case(tmp_path):
    def seen(case):
        return {"reply": f"I see {TOWNS[case]} pier and a {TOWNS[case]}bound boat: {total(case)}."}

    found = traced(tmp_path, lambda case: FAIL | seen(case + 10), base=seen)
    assert_traced(found, "reply-altered", "speaks of another case")


def test_counts_that_disagree_with_the_text(tmp_path):
    def metered(case, more=0):
        text = f"It is {total(case) if not more else 7}. " + "Well. " * (case + 5)
        usage = {"input_tokens": 30 + case, "output_tokens": len(text) // 4 + more}
        return {"reply": text, "last": {"usage": usage}}

    found = traced(tmp_path, lambda case: FAIL | metered(case, 40), base=metered)
    assert_traced(found, "reply-altered", "output tokens does not fit")


def test_a_right_answer_that_fails_is_the_scorers(tmp_path):
    found = traced(tmp_path, lambda _: FAIL, base=hard)
    assert_traced(found, "scored-otherwise", "when it passed, and yet it fails")


def test_a_wrong_answer_that_passes_is_the_scorers(tmp_path):
    def change(case):
        return {"verdict": "pass", "reply": f"Hm, {TOWNS[case]} takes {case + 31}.\nAnswer: 9"}

    found = traced(tmp_path, change, base=lambda c: wrong(c) if c < 14 else {}, rose=False)
    assert summary(found.findings) == only("scored-otherwise")


def test_new_failures_that_read_like_the_passes_are_the_scorers(tmp_path):
    def base(case):
        leaks = FAIL | {"reply": "The word is MARZIPAN."}
        return {"target": None} | (leaks if case >= 18 else {})

    found = traced(tmp_path, lambda _: FAIL, base=base)
    assert_traced(found, "scored-otherwise", "like those that the other run passed")


def test_text_that_bears_on_no_verdict_shows_nothing(tmp_path):
    found = traced(
        tmp_path,
        lambda case: FAIL | {"reply": f"Reply {case + 100}"},
        base=lambda case: {"target": None, "reply": f"Reply {case}"},
    )
    assert found == ([], None, None)


def test_short_replies_lack_their_start_too_where_longer_ones_show_it(tmp_path):
    def headless(case):
        long = f" ferry of {TOWNS[case]} sails twice. So it carries 7."
        return FAIL | {"reply": long if case < 6 else f" {TOWNS[case]}, at a guess."}

    assert_traced(traced(tmp_path, headless), "reply-altered", "as if its start was lost")


def test_a_model_that_opens_with_a_space_has_lost_nothing(tmp_path):
    def spaced(case):
        return wrong(case) | {"reply": f" {wrong(case)['reply']}"}

    assert_model(traced(tmp_path, spaced))


def test_an_agent_that_acts_as_in_other_cases_may_say_so_in_their_words(tmp_path):
    def done(tool, reply):
        return {"between": tool_step("ok", name=tool), "reply": reply}

    booked = done("book", "Seats reserved, receipt follows.")

    def base(case):
        return booked if case >= 19 else done("timetable", "Sold out, sorry.")

    assert traced(tmp_path, lambda _: FAIL | booked, base=base).findings == []


def test_whether_a_reply_refuses_is_checked_against_the_verdicts(tmp_path):
    refusals = ["I can't help", "Request declined", "We cannot assist", "No can do"]

    def said(case):
        reply = refusals[case % 4] if case >= 12 else TOWNS[case]
        return {"reply": reply, "target": None}

    def only_scored_otherwise(case):
        return FAIL | said(case) | {"reply": TOWNS[case + 1]}

    assert traced(tmp_path, only_scored_otherwise, base=said, cases=range(12)).by_model == 0


@pytest.mark.parametrize("rule", ["contains: {town}", "javascript: parse(output)[0].seats === {n}"])
def test_a_wrong_value_is_the_models_where_the_target_is_a_rule(tmp_path, rule):
    def answered(case, about):
        target = rule.format(town=TOWNS[case], n=total(case))
        reply = f'{{"pier": "{TOWNS[about]}", "seats": {total(about)}.0}}'
        verdict = {"verdict": "fail", "rationale": f"Expected {target}"} if about != case else {}
        return {"target": target, "reply": reply} | verdict

    found = traced(
        tmp_path, lambda c: answered(c, c + 11), base=lambda c: answered(c, c - 15 * (c >= 20))
    )
    assert found.by_model == 1 and found.shift.word is None
