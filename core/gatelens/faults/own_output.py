"""Whether the model's own output accounts for the verdicts that moved."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gatelens.faults.flips import FEWEST, Flips, Lead, Pair, clipped, output_of, tokens, words_of
from gatelens.faults.reading import has_failed, holds_word, last_words, refuses, reply_of
from gatelens.faults.unread_verdicts import comes_to_target
from gatelens.model import Trial
from gatelens.shape.volatile import mask
from gatelens.stats.overlap import overlap_p

_LEVEL = 0.05
_HOLDS, _CONCLUDES = " holds the target", " comes to the target"
_HAS_WORDS, _HAS_NUMBERS = " has the target's words", " has the target's numbers"
_ANSWERS = {_HOLDS, _CONCLUDES, _HAS_WORDS, _HAS_NUMBERS}
_NUMBER = re.compile(r"\d+(?:[.:/-]\d+)*")
_LAST = "last "
_FEW_WORDINGS = 3
_DEVIATIONS = 3

Trait = tuple[str, bool]
"""A word or a feature of the output, and whether a trial has it or lacks it."""


class Shift(NamedTuple):
    """What the output of many flips gained or lost."""

    word: str | None
    """None stands for the target."""
    gained: bool
    flips: int
    of: int


class OwnOutput:
    """Learns from each run which output gets which verdict, and holds the other run to that."""

    def __init__(self, flips: Flips) -> None:
        self._flips = flips
        self._traits = {id(trial): _traits(trial) for pair in flips.runs.pairs for trial in pair}
        for name, values in ((_HAS_WORDS, words_of), (_HAS_NUMBERS, _numbers)):
            for trial in _meeting_rules(flips.runs.pairs, values):
                self._traits[id(trial)].add(name)
        self._lessons = {view.side: _Lesson(view, self._traits) for view in (flips, flips.turned)}

    @property
    def commonest(self) -> Shift | None:
        """What the output of half of the flips or more gained or lost, if it has words."""
        return self._lessons["candidate"].commonest

    def share(self, named: set[int]) -> float | None:
        """The share of the net flips that the output accounts for, apart from those `named`."""
        own = sum(id(new) in self._changed - named for _, new in self._flips.moved)
        return None if self._is_mute and not own else own / self._flips.net

    @cached_property
    def _changed(self) -> set[int]:
        """Both trials of each flip whose output differs in something that bears on verdicts."""
        pairs = self._lessons["candidate"].changed
        if not self._flips.rose:
            pairs = pairs + self._lessons["baseline"].changed
        return {id(trial) for pair in pairs for trial in pair}

    @property
    def _is_mute(self) -> bool:
        """Whether the logs hold nothing that a verdict could be checked against."""
        trials = [trial for pair in self._flips.runs.pairs for trial in pair]
        if not all(any(output_of(pair[side]) for pair in self._flips.moved) for side in (0, 1)):
            return True
        reasons = {re.sub(r"\d", "", mask(trial.rationale or "")) for trial in trials}
        has_target = any(_HOLDS in own for own in self._traits.values())
        decides = any(lesson.deciding for lesson in self._lessons.values())
        return not (decides or has_target or len(reasons) > _FEW_WORDINGS)

    def leads(self, flips: Flips) -> Iterator[Lead]:
        """The signs that the output stayed as it was, and so the scorer moved."""
        deciding = self._lessons[flips.side].deciding
        was, now = ("passed", "fails") if flips.rose else ("failed", "passes")
        answers = {name for name, _ in deciding} & _ANSWERS

        def has_same_answer(old: Trial, new: Trial) -> bool:
            return not (self._traits[id(old)] ^ self._traits[id(new)]) & _ANSWERS

        # A target such as "not in the text" describes the answer, which then need not hold it.
        passed = (old for old, _ in flips.runs.pairs if not has_failed(old))
        described = Counter(old.target for old in passed if not answers <= self._traits[id(old)])

        def same_answer(old: Trial, new: Trial) -> str | None:
            if not flips.rose and described[new.target] > 1:
                return None
            # New words can fail a right answer, but cannot pass a wrong one.
            if not answers or (flips.rose and id(new) in self._changed):
                return None
            is_right = answers <= self._traits[id(new)]
            is_misjudged = has_same_answer(old, new) and is_right == flips.rose
            return last_words(reply_of(new)) if is_misjudged else None

        def alike(_: Trial, new: Trial) -> str | None:
            is_deserved = any((name in self._traits[id(new)]) == has for name, has in deciding)
            is_alike = deciding and not is_deserved and id(new) not in self._changed
            # A baseline's passes may be of a kind that the candidate no longer writes at all.
            is_alike = is_alike and (flips.rose or flips.side == "candidate")
            return last_words(reply_of(new)) if is_alike else None

        verb = "is as right as when it passed" if flips.rose else "is no better than when it failed"
        for clause, test in (
            (f"the answer {verb}, and yet it {now}", same_answer),
            (f"the reply is like those that the other run {was}, and yet it {now}", alike),
        ):
            yield Lead(f"{clause}, which points to the scorer", test, False)


class _Lesson:
    """What the first run of each pair shows about which output gets which verdict."""

    def __init__(self, flips: Flips, traits: dict[int, set[str]]) -> None:
        self._flips, self._traits = flips, traits
        olds = [old for old, _ in flips.runs.pairs]
        self._left = [self._traits[id(old)] for old in olds if has_failed(old) != flips.rose]
        self._reached = [self._traits[id(old)] for old in olds if has_failed(old) == flips.rose]
        self._in_left, self._in_reached = (
            Counter(trait for own in side for trait in own) for side in (self._left, self._reached)
        )

    @cached_property
    def changed(self) -> list[Pair]:
        """The flips whose output gained something that the old verdict seldom goes with."""
        return [pair for pair in self._flips.moved if self._gains(*pair) & self._telling.keys()]

    @property
    def commonest(self) -> Shift | None:
        """The most telling of those gains, where half of the flips share one that has words."""
        flips = len(self._flips.moved)
        shared = [
            Shift(None if name in _ANSWERS else name.removeprefix(_LAST), has, n, flips)
            for (name, has), n in sorted(self._telling.items())
            if 2 * n >= flips and (name in _ANSWERS or name.removeprefix(_LAST).isalpha())
        ]
        return max(shared, key=lambda one: (one.word is None, one.flips, one.gained), default=None)

    @cached_property
    def _telling(self) -> dict[Trait, int]:
        """The traits that account for a flip, each with the number of flips that gained it."""
        gains = [self._gains(*pair) for pair in self._flips.moved]
        counts = Counter(trait for own in gains for trait in own)
        tried = {trait: n for trait, n in counts.items() if n >= FEWEST}
        telling = set(self.deciding)
        for trait, gained in tried.items():
            left, reached = self._held(trait)
            is_rare = 3 * left <= gained or left <= reached
            if is_rare and self._separates(trait, gained / len(gains)):
                p = overlap_p(gained, gained + left, len(gains), len(self._left) + len(gains))
                if p * len(tried) < _LEVEL:
                    telling.add(trait)
        return {trait: counts[trait] for trait in telling if self._has_spread(trait)}

    def _has_spread(self, trait: Trait) -> bool:
        """Whether the run as a whole gained a trait.

        Sampling makes some replies better and as many worse. A changed scorer lets only one of
        those ways flip, so that the flips alone look like a change in the model.
        """
        name, has = trait
        in_flips: list[int] = []
        elsewhere: list[int] = []
        for old, new in self._flips.runs.pairs:
            before, after = name in self._traits[id(old)], name in self._traits[id(new)]
            if before != after:
                way = 1 if after == has else -1
                (elsewhere if has_failed(old) == has_failed(new) else in_flips).append(way)
        weight, gained = self._flips.weight, sum(in_flips)
        if gained > 0 and 3 * weight * len(elsewhere) <= gained:
            return True
        variance = len(in_flips) + weight**2 * len(elsewhere)
        return gained + weight * sum(elsewhere) > _DEVIATIONS * math.sqrt(variance)

    @cached_property
    def deciding(self) -> list[Trait]:
        """What nearly always goes with the new verdict in the baseline, and seldom with the old."""
        found = []
        total = len(self._left) + len(self._reached)
        names = self._in_left.keys() | self._in_reached.keys()
        for trait in ((name, has) for name in names for has in (True, False)):
            left, reached = self._held(trait)
            if reached >= max(1, 0.8 * len(self._reached)) and left <= 0.1 * len(self._left):
                tried = 1 if trait[0] in _ANSWERS else len(names)
                if overlap_p(reached, reached + left, len(self._reached), total) * tried < _LEVEL:
                    found.append(trait)
        return [trait for trait in found if self._separates(trait, 1)]

    def _separates(self, trait: Trait, share: float) -> bool:
        """Whether the trials that kept the old verdict show a trait far less than `share`."""
        name, has = trait
        stayed = [(name in self._traits[id(new)]) == has for _, new in self._flips.stayed]
        return 2 * sum(stayed) <= share * len(stayed)

    def _held(self, trait: Trait) -> tuple[int, int]:
        """How many of the baseline's trials show a trait: with the old verdict, and the new."""
        name, has = trait
        left, reached = self._in_left[name], self._in_reached[name]
        return (left, reached) if has else (len(self._left) - left, len(self._reached) - reached)

    def _gains(self, old: Trial, new: Trial) -> set[Trait]:
        before, after = self._traits[id(old)], self._traits[id(new)]
        return {(name, name in after) for name in before ^ after}


def _meeting_rules(pairs: Sequence[Pair], values: Callable[[str], set[str]]) -> Iterator[Trial]:
    """The trials whose output has every value of a target that is a rule, such as `total == 7`.

    What most targets have belongs to the rule, and not to the case.
    """
    rules = {old.target: values(old.target) for old, _ in pairs if old.target}
    counts = Counter(word for rule in rules for word in words_of(rule) | rules[rule])
    fixed = {word for word, n in counts.items() if n > max(1, len(rules) / 2)}
    for trial in (trial for pair in pairs for trial in pair) if fixed else ():
        own = rules.get(trial.target or "", set()) - fixed
        if own and own <= values(output_of(trial)):
            yield trial


def _numbers(text: str) -> set[str]:
    bare = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)\.0+(?!\d)", "", clipped(text))
    return set(_NUMBER.findall(bare))


def _traits(trial: Trial) -> set[str]:
    found = tokens(output_of(trial))
    calls = sum(len(turn.tool_calls or ()) for turn in trial.turns)
    found.update(f" over {number} calls" for number in (0, 1, 2, 4, 8, 16) if calls > number)
    if refuses(trial):
        found.add(" refuses")
    if len(trial.turns) > 1:
        found.update(_LAST + word for word in tokens(reply_of(trial)))
    if target := (trial.target or "").strip():
        said = reply_of(trial), target
        if holds_word(*(text.lower() if len(target) > 1 else text for text in said)):
            found.add(_HOLDS)
        if comes_to_target(trial):
            found.add(_CONCLUDES)
    return found
