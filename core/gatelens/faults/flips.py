"""The pairs whose verdicts moved, set beside those that stayed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gatelens.faults.reading import WORD, has_failed
from gatelens.faults.records import Runs, Side
from gatelens.model import Message, Trial

FEWEST = 3
READ = 4000
_TOKEN = re.compile(r"[^\W\d_]+|[^\w\s]{1,2}")

Pair = tuple[Trial, Trial]
Telling = str | tuple[str, str]
"""A text, which may be empty, or one from each trial of a pair."""
Test = Callable[[Trial, Trial], Telling | None]
"""Gives the telling text where the second trial of a pair shows a sign."""


class Lead(NamedTuple):
    """A sign that something other than the model moved a verdict."""

    clause: str
    test: Test
    needs_contrast: bool = True
    """Whether healthy runs may show it too, so that it counts only where it goes with the flips."""


@dataclass(frozen=True)
class Flips:
    """Pairs that both runs scored, by what became of their verdicts."""

    runs: Runs
    rose: bool
    """Whether the gap to account for is a rise in failures."""
    weight: float = 1
    """How many times more of the flips were read than of the pairs that agree."""
    side: Side = "candidate"
    """The run whose trial comes second in each pair, and so is the one examined."""

    @cached_property
    def turned(self) -> "Flips":
        """The same pairs with the baseline examined, since a fault can be in either run."""
        pairs = [(new, old) for old, new in self.runs.pairs]
        runs = Runs(self.runs.candidate, self.runs.baseline, pairs)
        return Flips(runs, not self.rose, self.weight, "baseline")

    @cached_property
    def moved(self) -> list[Pair]:
        """The pairs that moved the gap's way."""
        return [p for p in self.runs.pairs if has_failed(p[0]) != has_failed(p[1]) == self.rose]

    @cached_property
    def against(self) -> list[Pair]:
        """The pairs that moved the other way, as chance moves about as many each way."""
        return [p for p in self.runs.pairs if has_failed(p[1]) != has_failed(p[0]) == self.rose]

    @cached_property
    def stayed(self) -> list[Pair]:
        """The pairs that could have moved the gap's way and did not."""
        return [p for p in self.runs.pairs if has_failed(p[0]) == has_failed(p[1]) != self.rose]

    @property
    def net(self) -> int:
        """How many more moved the gap's way than against it."""
        return len(self.moved) - len(self.against)

    def recurring(self, found: Iterable[Iterable[str]]) -> set[str]:
        """What enough of the flips share. `found` holds a collection for each."""
        counts = Counter(item for own in found for item in set(own))
        return {item for item, n in counts.items() if n >= max(FEWEST, self.net / 4)}


def clipped(text: str) -> str:
    """The start and the end of a long text."""
    return text if len(text) <= READ else f"{text[: READ // 2]}\n{text[-READ // 2 :]}"


def words_of(text: str) -> set[str]:
    """The words and numbers of a text, in lower case."""
    return set(WORD.findall(clipped(text).lower()))


def tokens(text: str) -> set[str]:
    """The words and marks of a text, without its numbers."""
    return set(_TOKEN.findall(clipped(text).lower()))


def output_of(trial: Trial) -> str:
    """All that the model said and called, without its reasoning."""
    return "\n".join(filter(None, map(said_in, trial.turns)))


def said_in(turn: Message) -> str:
    """A turn's text and calls."""
    calls = (call.function for call in turn.tool_calls or ())
    return "\n".join(filter(None, (turn.text, *(f"{c.name} {c.arguments}" for c in calls))))
