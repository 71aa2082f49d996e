"""Signs that two transcripts first part in how the harness answered the model."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gatelens.faults.flips import FEWEST, Flips, Lead, Telling, Test, clipped, tokens, words_of
from gatelens.faults.parting import parting
from gatelens.faults.reading import (
    WORD,
    calls_of,
    has_failed,
    holds_word,
    prompt_text,
    reply_of,
    whole_text,
)
from gatelens.faults.sandbox import blames_the_call
from gatelens.model import Message, Trial
from gatelens.shape.volatile import mask

_STEPS_READ = 12
_DATE = re.compile(r"\b(\d{4})-\d\d-\d\d")
_MISSING = re.compile(r"(?i)no such|not found|does not exist|denied|forbidden|no module named")
_NAME = re.compile(r"[\w/][\w./-]{3,}\w")
_YEAR = re.compile(r"\b20\d\d\b")


class _Step(NamedTuple):
    arguments: str
    text: str
    call: str
    """The form of the call: its words and values, but for those of the prompt."""
    result: str
    """The form of the result: its words, but for those of the prompt and the call."""


_Steps = dict[int, list[_Step]]
"""The steps of each trial, by its identity."""


def result_leads(flips: Flips) -> Iterator[Lead]:
    """The signs that the harness answered the model differently before the model did otherwise."""
    other = "the same tool call got another result than in the other run"
    if not _results_always_differ(flips):
        yield Lead(other, _other_result)
    yield Lead(f"{other}, and the reply follows it", _repeats_other_result, False)
    yield Lead(
        "the same tool call shows a date far from the other run's, and the reply speaks of dates",
        _other_clock,
        False,
    )
    yield Lead(
        "a tool or a later message gave text that the other run never got, before the model did "
        "anything new",
        _news_first(flips),
    )
    steps = {id(trial): list(_steps(trial)) for pair in flips.runs.pairs for trial in pair}
    yield Lead(
        "a tool gave a result that it never gives for such a call in the other run",
        _unusual_result(flips, steps),
    )
    if not _results_always_differ(flips):
        yield Lead(
            "a like tool call got another result than in the other run",
            _other_result_of_like_call(flips, steps),
        )
    yield Lead("a tool cannot find what the other run's call reached", _gone, False)
    # Another harness may log its calls in another way, in every trial.
    unmatched = "the tool calls and their results do not match one to one"
    yield Lead(unmatched, _unmatched(flips), needs_contrast=not flips.runs.same_harness)
    yield Lead("a message that the other run's model was given is missing", _fewer_given)


def _other_result(old: Trial, new: Trial) -> Telling | None:
    return next(filter(None, (parting(*texts) for texts in _results(old, new))), None)


def _results_always_differ(flips: Flips) -> bool:
    """Where every failure went away, whether results differ as well for what always passed."""
    if flips.rose or flips.stayed:
        return False
    passed = [pair for pair in flips.runs.pairs if not any(map(has_failed, pair))]
    return 2 * sum(bool(_other_result(*pair)) for pair in passed) > len(passed)


def _repeats_other_result(old: Trial, new: Trial) -> Telling | None:
    """A result lost the target, or each reply repeats what only its own run was told."""
    for before, after in _results(old, new):
        if text := parting(before, after):
            target = old.target or ""
            if len(target) > 1 and holds_word(before, target) != holds_word(after, target):
                return text
            was, now, said, says = (
                set(WORD.findall(mask(clipped(text))))
                for text in (before, after, reply_of(old), reply_of(new))
            )
            values = [(was - now) & (said - says), (now - was) & (says - said)]
            if all(any(not word.islower() for word in own) for own in values):
                return text
    return None


def _other_clock(old: Trial, new: Trial) -> Telling | None:
    if not _YEAR.search(f"{reply_of(old)} {reply_of(new)}"):
        return None
    for texts in _results(old, new):
        for before, after in zip(*map(_DATE.finditer, texts), strict=False):
            if abs(int(before[1]) - int(after[1])) > 1:
                return before[0], after[0]
    return None


def _gone(old: Trial, new: Trial) -> str | None:
    """The first result that differs says that a name is missing, and both calls gave that name."""
    for before, after in zip(_steps(old), _steps(new), strict=False):
        line = next(filter(_MISSING.search, clipped(after.text).split("\n")), None)
        if line and not _MISSING.search(before.text):
            names = [name for name in _NAME.findall(line) if name in after.arguments]
            return line[-70:] if names and all(name in before.arguments for name in names) else None
        if before.arguments != after.arguments:
            break
    return None


def _fewer_given(old: Trial, new: Trial) -> str | None:
    for before, after in zip(old.messages, new.messages, strict=False):
        if calls_of(before) != calls_of(after) and not (after.is_turn and before.role == "tool"):
            return None
        if before.role != after.role:
            return before.text[:70] if after.is_turn else None
    return None


def _unmatched(flips: Flips) -> Test:
    """Test for a breach of the tool protocol, which no model can write and the baseline lacks."""

    def breaches(trial: Trial) -> Iterator[str]:
        waiting: list[str | None] = []
        for message in trial.messages:
            if message.role == "tool":
                if message.tool_call_id and message.tool_call_id not in waiting:
                    yield "a result for no call"
                elif waiting:
                    waiting.remove(message.tool_call_id or waiting[0])
            elif message.role == "assistant":
                if waiting:
                    yield "a call with no result"
                waiting = [call.id for call in message.tool_calls or ()]
                if all(waiting) and len(set(waiting)) < len(waiting):
                    yield "two calls with one id"

    known = {breach for old, _ in flips.runs.pairs for breach in breaches(old)}
    return lambda _, new: next((one for one in breaches(new) if one not in known), None)


def _news_first(flips: Flips) -> Test:
    """Test where a trial first holds a word that recurs in the flips and is new to the baseline."""

    def words(message: Message) -> set[str]:
        calls = " ".join(f"{name} {arguments}" for name, arguments in calls_of(message, " "))
        found = tokens(calls or mask(clipped(message.text))) or {""}
        return {f"{message.role} {word}" for word in found}

    def steps(trial: Trial) -> list[Message]:
        return trial.messages[len(trial.prompt) : -1][:_STEPS_READ]

    known = {word for old, _ in flips.runs.pairs for step in steps(old) for word in words(step)}
    made = {
        call for old, _ in flips.runs.pairs for step in steps(old) for call in calls_of(step, " ")
    }
    fresh = flips.recurring(set().union(*map(words, steps(new))) - known for _, new in flips.moved)

    def test(old: Trial, new: Trial) -> str | None:
        if not fresh or not steps(old):
            return None
        usual = set(WORD.findall(whole_text(old).lower()))
        tools = {name for step in steps(old) for name, _ in calls_of(step)}
        for step in steps(new):
            news = sorted(word.partition(" ")[2] for word in words(step) & fresh)
            if news and (step.is_turn or blames_the_call(step.text)):
                return None
            if news:
                start = max(0, min(step.text.lower().find(word) for word in news) - 20)
                return step.text[start : start + 60].replace("\n", " ")
            for name, arguments in set(calls_of(step, " ")) - made:
                if name not in tools or not usual.issuperset(WORD.findall(arguments.lower())):
                    return None
        return None

    return test


def _other_result_of_like_call(flips: Flips, steps: _Steps) -> Test:
    """Two forms of call are alike if they get one result in the cases that both runs pass."""
    same: Counter[frozenset[str]] = Counter()
    for old, new in flips.runs.pairs:
        both = zip(steps[id(old)], steps[id(new)], strict=False)
        if not (has_failed(old) or has_failed(new)):
            # A bare acknowledgement is the same whatever the call did.
            said = (pair for pair in both if pair[0].result.count(" ") >= 2)
            same.update(frozenset((a.call, b.call)) for a, b in said if a.text == b.text)

    def test(old: Trial, new: Trial) -> Telling | None:
        for before, after in zip(steps[id(old)], steps[id(new)], strict=False):
            forms = frozenset((before.call, after.call))
            is_same = before.call == after.call and before.arguments == after.arguments
            if not (is_same or (len(forms) == 2 and same[forms] >= 2)):
                return None
            if found := parting(before.text, after.text):
                return found
        return None

    return test


def _unusual_result(flips: Flips, steps: _Steps) -> Test:
    """Test for usual calls, followed by a result that is new to such a call.

    Two runs seldom make the very same calls, so calls and results are compared by their form.
    """
    usual = [step for old, _ in flips.runs.pairs for step in steps[id(old)]]
    calls = Counter(step.call for step in usual)
    answered = {(step.call, step.result) for step in usual}
    # A result that is neither common nor out of place is only one more of a tool's many answers.
    held = Counter(one for old, _ in flips.runs.pairs for one in {s.result for s in steps[id(old)]})
    telling = {result for result, trials in held.items() if trials >= FEWEST}
    telling |= flips.recurring((s.result for s in steps[id(new)]) for _, new in flips.moved)

    def test(old: Trial, new: Trial) -> str | None:
        for step in steps[id(new)]:
            same_form = {one.arguments for one in steps[id(old)] if one.call == step.call}
            if not calls[step.call] or (same_form and step.arguments not in same_form):
                return None
            is_new = calls[step.call] >= FEWEST and (step.call, step.result) not in answered
            is_own = any(one.result == step.result for one in steps[id(old)])
            if is_new and step.result in telling and not is_own:
                return None if blames_the_call(step.text) else " ".join(step.text[:70].split())
        return None

    return test


def _steps(trial: Trial) -> Iterator[_Step]:
    calls = [call for message in trial.messages for call in calls_of(message, " ")]
    given = words_of(prompt_text(trial)) if calls else set()
    results = (message.text for message in trial.messages if message.role == "tool")
    for (name, arguments), text in zip(calls[:_STEPS_READ], results, strict=False):
        asked = set(re.findall(r"\w+|\S", clipped(arguments).lower()))
        said = {word for word in words_of(text) if word.isalpha()}
        forms = (" ".join(sorted(words - given)) for words in (asked | {f"{name}("}, said - asked))
        yield _Step(arguments, text, *forms)


def _results(old: Trial, new: Trial) -> Iterator[tuple[str, str]]:
    """Both runs' tool results, for as long as their calls are the same."""
    steps = (
        [m for m in trial.messages if m.tool_calls or m.role == "tool" or m.retrieved]
        for trial in (old, new)
    )
    for before, after in zip(*steps, strict=False):
        if calls_of(before) != calls_of(after):
            return
        if not after.tool_calls:
            yield before.content, after.content
