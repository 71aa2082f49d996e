"""What the app is looking at, and what the user has picked out of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypedDict

from gatelens.analysis import browsing
from gatelens.analysis.gate import GateResult
from gatelens.analysis.policy import Policy
from gatelens.store import Run
from gatelens.store.lines import split_key
from gatelens.workflows.investigation import Investigation

Trials = Mapping[Run, Sequence[int]]
"""Trial ids, by their run."""
Hint = browsing.Hint
"""The change or the fault that some trials are opened for."""


class Settings(TypedDict, total=False):
    """What carries over when other runs are opened."""

    policy: Policy
    judge_files: tuple[Path, ...]


class Auditing(NamedTuple):
    """Whose verdicts a spot audit is of, None being the run's own, and the size of its sample."""

    run: Run
    rejudging_id: int | None
    size: int


@dataclass(frozen=True)
class Workspace(Investigation):
    """An investigation, with what the app remembers between dialogs."""

    judge_files: tuple[Path, ...] = ()
    """The judges to offer, the latest used first."""
    target_file: str = ""
    """The target of the latest re-run, as it was typed."""
    auditing: Auditing | None = None
    lacks_candidate: bool = False
    """The one run is a suite's baseline, so a pass under the limits would be no task's pass."""

    @property
    def settings(self) -> Settings:
        """The policy and the judges."""
        return Settings(policy=self.policy, judge_files=self.judge_files)

    def decision(self, *, advise: bool = True) -> GateResult | None:
        """For a task that the candidate lacks, this is what its suite decides."""
        if not self.lacks_candidate:
            return super().decision(advise=advise)
        from gatelens.analysis.suite_gate import MISSING  # A pair's first screen does not need it.

        return MISSING

    def uses_of(
        self, rerun: Run, parent: Run, *, whole: bool, repeats: Sequence[Run]
    ) -> dict[str, "Workspace"]:
        """The ways to go on with a re-run, by their words. `repeats` are those that count now."""
        anew = self.with_rerun(rerun, auditing=None)
        if parent == self.baseline:
            uses = {f"Make {rerun.name} the baseline": replace(anew, baseline=rerun)}
        else:
            uses = {f"Make {rerun.name} the candidate": replace(anew, candidate=rerun, repeats=())}
        if whole and parent == self.baseline:
            uses["Use it as the control"] = replace(anew, control=rerun)
        elif whole and parent == self.candidate:
            more = tuple(dict.fromkeys((*repeats, rerun)))
            uses[f"Count it as a repeat of {parent.name}"] = replace(self, repeats=more)
        uses[f"Compare it with {parent.name}"] = replace(
            anew, baseline=parent, candidate=rerun, repeats=(), control=None
        )
        return uses


@dataclass(frozen=True)
class Choice:
    """Something that `m` and `r` can act on, such as the row under the cursor."""

    words: str
    keys: Trials
    by_turn: bool = False
    """`keys` holds `turn_keys`, not trial ids."""
    with_partners: bool = False
    """It takes in the same cases and attempts of the other run."""
    picked: bool = True
    """False where the cursor merely rests on it, as on a line of a page."""
    done: Callable[[], object] = lambda: None
    """Called once it has been acted on."""

    def trials(self, now: Investigation) -> Trials:
        """The trial ids. With many rows this is slow, so call it in a thread."""
        if self.by_turn:
            return {run: browsing.trial_ids_of(keys) for run, keys in self.keys.items()}
        if self.with_partners:
            return browsing.with_partners(now.store, self.keys, now.runs)
        return self.keys

    def turns(self, now: Investigation) -> list[tuple[int, int | None]]:
        """Each trial id with a turn number, or with None for its last turn."""
        if self.by_turn:
            return [split_key(key) for keys in self.keys.values() for key in keys]
        return [(trial_id, None) for ids in self.trials(now).values() for trial_id in ids]
