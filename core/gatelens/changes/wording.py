"""A change as a plain sentence, in which a log's text is marked so that it can be left out."""

import re

from gatelens.changes.phrases import pattern
from gatelens.changes.records import MARKUP_NAMES, MEASURES, Change, Kind, Place
from gatelens.phrases import LogText, Phrase
from gatelens.text import count, one_line

_SHORT_PHRASE = 6
_SUBJECTS = {
    Place.REPLY: "replies",
    Place.NOTICE: "replies",
    Place.REASONING: "cases' reasoning traces",
    Place.TOOL_CALL: "cases' tool calls",
    Place.TOOL_RESULT: "cases' tool results",
    Place.FOLLOW_UP: "cases' later user messages",
    Place.RATIONALE: "rationales",
}
_LENGTH_NAMES = {
    Place.REPLY: "Replies",
    Place.REASONING: "Reasoning",
    Place.TOOL_CALL: "The arguments of a call",
    Place.TOOL_RESULT: "The result of an unchanged call",
}
_MEASURE_NAMES = {
    Kind.CALLS: "The number of tool calls",
    Kind.TURNS: "The number of turns",
    Kind.OUTPUT_TOKENS: "Output tokens",
    Kind.REASONING_TOKENS: "Reasoning tokens",
    Kind.INPUT_TOKENS: "Input tokens for an identical prompt",
}
# What the subject does, and what stands for the log's text where none may be quoted.
_PREDICATES = {
    Kind.PHRASE: ("hold {text}", "a certain phrase"),
    Kind.OPENING: ("open with {text}", "a certain word or mark"),
    Kind.ENDING: ("end with {text}", "a certain word or mark"),
    Kind.ANSWER: ("give {text} as their answer", "a certain value"),
    Kind.ECHO: ("open by repeating their prompt", ""),
    Kind.BROKEN_OFF: ("end in the middle of a sentence", ""),
    Kind.REFUSAL: ("refuse", ""),
    Kind.REPETITION: ("end by repeating one fragment", ""),
    Kind.TARGET: ("hold the expected answer", ""),
    Kind.ERROR: ("hold an error", ""),
}
_OF_CASES = {
    Kind.TOOL: ("call {text}", "a certain tool"),
    Kind.STEP: ("call {text} at the step where the runs first part", "a certain tool"),
    Kind.UNFINISHED: ("end on a tool result, with no reply to it", ""),
    Kind.FINISH: ("have {text} as their finish reason", "a certain word"),
    Kind.TOKEN_COUNT: ("have a turn of exactly {text} output tokens", ""),
    Kind.MODEL: ("name {text} as the model that answered", "a certain model"),
    Kind.HOST: ("name {text} as their host", "a certain provider"),
    Kind.FINGERPRINT: ("have {text} as their fingerprint", "a certain value"),
}
_PRESENT = {
    Place.REPLY: "have a reply with text in it",
    Place.REASONING: "have reasoning",
    Place.NOTICE: "have an error or a block in place of a reply",
}


def describe_change(change: Change) -> Phrase:
    """The change in one sentence."""
    if change.place is Place.PROMPT:
        return _describe_inputs(change)
    if change.kind in MEASURES:
        return Phrase("{words}", words=_describe_measure(change))
    return _describe_trait(change)


def describe_gathering(change: Change) -> Phrase | None:
    """The inputs that pick out a change's cases, if any do."""
    if not change.inputs:
        return None
    inputs = _quoted(change.inputs, "a certain phrase")
    return Phrase("The flips gather in inputs that hold {inputs}.", inputs=inputs)


def describe_failures(change: Change, *, fell: bool = False) -> str | None:
    """How a change goes with the cases that newly fail, or where failures `fell`, newly pass.

    None where it tells nothing about them, since the other cases have it about as often.
    """
    having, moved, way = change.new_failures_with, change.new_failures, "failing"
    if fell:
        having, moved, way = change.new_passes_with, change.new_passes, "passing"
    others_having, others = len(change.cases) - having, change.total - moved
    is_common = others_having > 0 and 2 * others_having * moved > having * others
    if having < 2 or (is_common and change.place is not Place.PROMPT):
        return None
    some = "All" if having == moved else f"{having:,} of the"
    return f"{some} {moved:,} newly {way} cases have this."


def _describe_trait(change: Change) -> Phrase:
    subject, predicate = _subject_and_predicate(change)
    moved, against = sorted((change.gained, change.lost), reverse=True)
    ending = f"; {_or_none(against)} went the other way"
    when = "now" if change.is_gain else "no longer"
    if change.is_gain:
        ending = f" and did not before{ending}" if change.held_before else "; none did before"
    elif not change.held_after:
        ending, when = "; none does now", "used to"
    opening = f"{moved:,} of {change.total:,} {subject} {when}"
    return Phrase(
        "{opening} {predicate}{ending}.", opening=opening, predicate=predicate, ending=ending
    )


def _subject_and_predicate(change: Change) -> tuple[str, str]:
    text = change.text or ""
    if change.kind is Kind.PRESENT:
        return "cases", _PRESENT[change.place]
    if (change.place, change.kind) == (Place.TOOL_CALL, Kind.REPETITION):
        return "cases", "make the same call twice in a row"
    if change.kind is Kind.FORM:
        return _SUBJECTS[change.place], f"hold {text}"
    if change.kind is Kind.SCRIPT:
        return _SUBJECTS[change.place], "hold emoji" if text == "emoji" else f"hold {text} letters"
    of_cases = change.kind in _OF_CASES
    template, unquoted = (_OF_CASES if of_cases else _PREDICATES)[change.kind]
    shown = text if change.kind is Kind.TOKEN_COUNT else _quoted(text, unquoted)
    if change.kind is Kind.PHRASE and (context := _in_context(text, change.example.snippet)):
        shown = LogText(f"{shown} (as in {_quoted(context, '')})", unquoted)
    if change.kind in (Kind.PHRASE, Kind.OPENING, Kind.ENDING):
        shown = (MARKUP_NAMES | {" ": "a space", "\n": "a line break"}).get(text, shown)
    if change.place is Place.NOTICE:
        shown = Phrase("the error or filter notice {shown}", shown=shown)
    return "cases" if of_cases else _SUBJECTS[change.place], Phrase(template, text=shown)


def _in_context(phrase: str, snippet: str) -> str | None:
    """A few words round a phrase that is too short to mean much alone."""
    if len(phrase.strip()) > _SHORT_PHRASE or not (found := pattern(phrase).search(snippet)):
        return None
    before = re.search(r"(?:(?<!\S)\S[^\n]{0,23})?\Z", snippet[: found.start()])
    after = re.match(r"(?:[^\n]{0,27}\S(?!\S))?", snippet[found.end() :])
    assert before and after
    context = f"{before[0]}{phrase}{after[0]}".strip()
    return context if context != phrase.strip() else None


def _describe_measure(change: Change) -> str:
    moved, against = sorted((change.gained, change.lost), reverse=True)
    if change.kind is Kind.LENGTH:
        subject = _LENGTH_NAMES[change.place]
        verb, unit = "grew" if change.is_gain else "shrank", " characters"
    else:
        subject = _MEASURE_NAMES[change.kind]
        verb, unit = "rose" if change.is_gain else "fell", ""
    return (
        f"{subject} {verb} in {moved:,} of {count(change.total, 'case')}, from a median of "
        f"{change.before:,.0f}{unit} to {change.after:,.0f}; {_or_none(against)} went as far the "
        "other way."
    )


def _describe_inputs(change: Change) -> Phrase:
    return Phrase(
        "The flips gather in inputs that hold {text}: of {total:#such case}, {worse} got worse "
        "and {better} got better.",
        text=_quoted(change.text or "", "a certain phrase"),
        total=change.total,
        worse=_or_none(change.gained),
        better=_or_none(change.lost),
    )


def _quoted(text: str, placeholder: str) -> LogText:
    return LogText(f"“{one_line(text, 120)}”", placeholder)


def _or_none(number: int) -> str:
    return f"{number:,}" if number else "none"
