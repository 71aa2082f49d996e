"""A scorer that judges differently, though its name and version are the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gatelens.faults.reading import WORD, has_failed, has_passed, holds_word, reply_of
from gatelens.faults.records import Category, Finding, Kind, Runs, finding
from gatelens.model import Trial

SCORER_EDIT = Kind(
    "scorer-edit",
    Category.SUSPECT,
    "In {trials}, the scorer may have changed under the same version, since it fails a reply "
    "just like those that the other run passes.",
    "Compare the scorer's code between the runs, and score both with one copy of it.",
    clears_on_rejudging=True,
)

_Pairs = Sequence[tuple[Trial, Trial]]
_FEWEST = 5
_COMPARED = 40
_READ = 2000


def verdicts_differ_on_like_replies(runs: Runs) -> Iterator[Finding]:
    """Find replies that one run fails and the other passes, under what claims to be one scorer."""
    old, new = runs.baseline.judge, runs.candidate.judge
    # A version can stay while the code changes, but the three hashes cannot.
    if not runs.same_judge or new.strength == "hash":
        return
    # A model that judges may disagree with itself, and the ledger's `judge` line measures that.
    was_asked = any(new.judge_calls or new.judge_input for _, new in runs.pairs)
    if "model" in (old.kind, new.kind) or was_asked:
        return
    pairs = {
        side: [pair for pair in turned if pair[0].target == pair[1].target]
        for side, turned in runs.each_way()
    }
    flipped = {side: _same_transcript_fails(turned) for side, turned in pairs.items()}
    for side, trials in flipped.items():
        others = sum(map(len, flipped.values())) - len(trials)
        if len(trials) >= (2 if new.kind == "code" else _FEWEST) + 4 * others:
            yield finding(SCORER_EDIT, side, trials, reply_of(trials[0]))
        elif new.kind == "code" and (found := _word_fails_in_one_run(pairs[side])):
            yield finding(SCORER_EDIT, side, *found)


def _same_transcript_fails(pairs: _Pairs) -> list[Trial]:
    def said(trial: Trial) -> list[object]:
        return [
            (message.text, [call.function for call in message.tool_calls or ()])
            for message in trial.messages
        ]

    return [
        own
        for own, other in pairs
        if has_failed(own) and has_passed(other) and reply_of(own) and said(own) == said(other)
    ]


def _word_fails_in_one_run(pairs: _Pairs) -> tuple[list[Trial], str] | None:
    """Find a word that decides the verdict in one run, and is common but harmless in the other."""
    new_failures = [own for own, other in pairs if has_failed(own) and has_passed(other)]
    if len(new_failures) < _FEWEST:
        return None
    studied = new_failures[:_COMPARED]
    counts = Counter(word for trial in studied for word in _words(trial))
    common = sorted(word for word, n in counts.items() if n >= 0.8 * len(studied))
    if not common:
        return None
    own_words = [(own, _words(own)) for own, _ in pairs]
    other_words = [(other, _words(other)) for _, other in pairs]
    for word in common:
        here = [(trial, words) for trial, words in own_words if word in words]
        there = [(trial, words) for trial, words in other_words if word in words]
        as_common = len(there) >= max(_FEWEST, len(here) / 2)
        rest = [trial for trial, words in own_words if word not in words]
        decides = _failing(t for t, _ in here) >= 0.95 and len(rest) >= _FEWEST
        if not (as_common and decides and _failing(rest) <= 0.3):
            continue
        if _failing(t for t, _ in there) <= 0.1 and _read_alike(here, there):
            return [trial for trial, _ in here if has_failed(trial)], word
    return None


def _read_alike(here: list[tuple[Trial, set[str]]], there: list[tuple[Trial, set[str]]]) -> bool:
    """Whether most failed replies have a passed one in nearly the same words, for one target."""
    alike = [
        any(
            trial.target == other.target
            and _holds_target(trial) == _holds_target(other)
            and len(words & theirs) >= 0.6 * len(words | theirs)
            for other, theirs in there[: 10 * _COMPARED]
        )
        for trial, words in here[:_COMPARED]
    ]
    return 2 * sum(alike) >= len(alike)


def _holds_target(trial: Trial) -> bool:
    return holds_word(reply_of(trial), trial.target or "")


def _failing(trials: Iterable[Trial]) -> float:
    verdicts = list(map(has_failed, trials))
    return sum(verdicts) / (len(verdicts) or 1)


def _words(trial: Trial) -> set[str]:
    return set(WORD.findall(reply_of(trial)[:_READ].lower()))
