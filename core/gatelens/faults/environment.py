"""Trials in which the harness gave the model something else than in the other run."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from gatelens.faults.reading import WORD, calls_of, has_failed, holds_word, prompt_text
from gatelens.faults.records import Category, Finding, Kind, Runs, Side, finding
from gatelens.faults.sandbox import blames_the_call
from gatelens.model import Trial

TOOL_RESULT_CONSTANT = Kind(
    "tool-result-constant",
    Category.SUSPECT,
    "In {trials}, a tool answered different calls with one result, which it seldom or never gave "
    "in the other run.",
    "Check the tool, its quota and its data, and run those trials again.",
)
ANSWER_LEAKED = Kind(
    "answer-leaked",
    Category.SUSPECT,
    "In {trials}, the prompt's examples hold the case's own question and its expected answer.",
    "Draw the examples from another split than the cases, and run again.",
)
OPTIONS_REORDERED = Kind(
    "options-reordered",
    Category.SUSPECT,
    "In {trials}, the prompt lists the same options in another order, and the expected answer "
    "did not follow.",
    "Make the expected answer follow the shuffled options, and score the run again.",
)
HISTORY_DROPPED = Kind(
    "history-dropped",
    Category.SERVING,
    "In {trials}, a later request counts too few input tokens for the conversation so far, so "
    "some messages were not sent.",
    "Check how the harness or the server trims the conversation, and run those trials again.",
)

_FEWEST = 4
_MEDIA_CHARACTERS = 600
"""An image takes at least as many tokens as this much text."""
_READ = 20_000
_OPTION = re.compile(r"(?m)^\(?(\w)[).:] +(.+)")


def options_reordered(runs: Runs) -> Iterator[Finding]:
    """Find verdicts that moved where a case's options did, and its target did not."""
    shuffled = [pair for pair in runs.pairs if _is_shuffled(*pair)]
    worse = sum(has_failed(new) - has_failed(old) for old, new in shuffled)
    if abs(worse) >= max(_FEWEST, len(shuffled) / 4):
        side: Side = "candidate" if worse > 0 else "baseline"
        yield finding(OPTIONS_REORDERED, side, (pair[worse > 0] for pair in shuffled), "")


def target_shown_in_one_run(runs: Runs) -> Iterator[Finding]:
    """Find prompts that give the answer away in one run, where nearly all such trials pass."""
    for side, pairs in runs.each_way():
        found = [pair for pair in pairs if _shows_target(pair[0]) and not _shows_target(pair[1])]
        gained = sum(has_failed(other) - has_failed(own) for own, other in found)
        if gained >= _FEWEST and 10 * sum(has_failed(own) for own, _ in found) <= len(found):
            yield finding(ANSWER_LEAKED, side, (own for own, _ in found), "")


def one_result_for_every_call(runs: Runs) -> Iterator[Finding]:
    """Find a tool that has one result for different calls, and had others in the other run."""
    for side, pairs in runs.each_way():
        answered = [(_answers(own), _answers(other)) for own, other in pairs]
        usual = Counter(
            (tool, result)
            for _, other in answered
            for tool, given in other.items()
            for result in set(given.values())
        )
        groups: dict[tuple[str, str], list[tuple[Trial, Trial]]] = defaultdict(list)
        asked: dict[tuple[str, str], set[str]] = defaultdict(set)
        for pair, (own, other) in zip(pairs, answered, strict=True):
            for tool in sorted(own.keys() & other.keys()):
                if len(results := set(own[tool].values())) == 1:
                    groups[key := (tool, results.pop())].append(pair)
                    asked[key].update(own[tool])
        for key, found in groups.items():
            worse = sum(has_failed(own) - has_failed(other) for own, other in found)
            is_new = 4 * usual[key] < len(found) and len(asked[key]) >= _FEWEST
            if not is_new or worse < max(_FEWEST, len(found) / 3) or blames_the_call(key[1]):
                continue
            if not _share_a_new_word(
                [key[1], *asked[key]], (old.get(key[0], {}) for _, old in answered)
            ):
                yield finding(TOOL_RESULT_CONSTANT, side, (own for own, _ in found), key[1][:80])


def _share_a_new_word(texts: Iterable[str], others: Iterable[Iterable[str]]) -> bool:
    """Whether a result repeats a word that all its calls gave, and none of the other run's did."""
    shared = set.intersection(*(set(WORD.findall(text)) for text in texts))
    return bool(shared.difference(*(WORD.findall(one) for own in others for one in own)))


def history_dropped_in_one_run(runs: Runs) -> Iterator[Finding]:
    """Find conversations whose requests stop growing, where those of the other run grow."""
    for side, pairs in runs.each_way():
        found = [(own, other) for own, other in pairs if _grows(own) is False]
        steady = [grows for _, other in pairs if found and (grows := _grows(other)) is not None]
        worse = sum(has_failed(own) - has_failed(other) for own, other in found)
        if abs(worse) >= _FEWEST and steady and sum(steady) >= 0.95 * len(steady):
            yield finding(HISTORY_DROPPED, side, (own for own, _ in found), "")


def _shows_target(trial: Trial) -> bool:
    """Whether the question is in the prompt twice, with the target between the two."""
    question = (trial.input or "").strip()
    if not trial.target or len(question) < 20:
        return False
    between = prompt_text(trial).split(question)[1:-1]
    return any(holds_word(text[:2000], trial.target) for text in between)


def _is_shuffled(old: Trial, new: Trial) -> bool:
    """Whether the option under the target's letter is now under another."""
    letter = (new.target or "").strip(" ()")
    if old.target != new.target or len(letter) != 1:
        return False
    before, after = (dict(_OPTION.findall(prompt_text(trial)[-_READ:])) for trial in (old, new))
    is_same_set = sorted(before.values()) == sorted(after.values())
    return is_same_set and before.get(letter) != after.get(letter)


def _answers(trial: Trial) -> dict[str, dict[str, str]]:
    """The start of each result, by tool and arguments. Results follow in the order of the calls."""
    calls = (call for message in trial.messages for call in calls_of(message))
    results = (message.content[:200] for message in trial.messages if message.role == "tool")
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for (tool, arguments), result in zip(calls, results, strict=False):
        found[tool][arguments] = result
    return found


def _grows(trial: Trial) -> bool | None:
    """Whether each request counts more than the one before, by enough for what came between."""
    places = [at for at, message in enumerate(trial.messages) if message.is_turn and message.usage]
    counts = [usage.input_tokens or 0 for at in places if (usage := trial.messages[at].usage)]
    if len(counts) < 2 or not all(counts):
        return None

    def fewest_tokens(start: int, end: int) -> float:
        turn, *given = trial.messages[start:end]
        said = len(turn.text) + sum(len(arguments) for _, arguments in calls_of(turn))
        if (size := sum(len(one.text) + _MEDIA_CHARACTERS * one.media for one in given)) < 60:
            return 0
        # The turn's own count is exact, unless it covers reasoning that is not sent again.
        spent = turn.usage.output_tokens or 0 if turn.usage and not turn.reasoning else 0
        own = min(spent, said / 3 + 12 * len(calls_of(turn)))
        return max(own, said / 4 * (size > 100)) + size / 10

    steps = zip(pairwise(counts), pairwise(places), strict=True)
    return all(later - earlier > fewest_tokens(*span) for (earlier, later), span in steps)
