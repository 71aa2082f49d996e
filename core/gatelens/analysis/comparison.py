"""The evidence about two runs, and the cause that it gives to the residual."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from gatelens.analysis.changes import TranscriptChanges, transcript_changes
from gatelens.analysis.faults import Fault, run_faults
from gatelens.analysis.gathering import Gathering, gathering
from gatelens.analysis.harness_changes import HarnessChange, carries, harness_changes
from gatelens.analysis.history import known_drift
from gatelens.analysis.judges import Likeness, likeness, shared_names
from gatelens.analysis.ledger import JUDGE, KEPT, STEPS, Gaps, ledger_of, within
from gatelens.analysis.noise import Noise
from gatelens.analysis.pair_faults import carried, pair_faults
from gatelens.analysis.rates import rates_of
from gatelens.analysis.scores import score_obstacle
from gatelens.analysis.sent import Prompts, compare_sent, sampling_changes
from gatelens.analysis.tracing import Origin, origin
from gatelens.changes import Source
from gatelens.changes.significance import sign_test
from gatelens.faults import KINDS
from gatelens.model.manifest import Strength
from gatelens.stats.drift import DriftBand, tolerated_drift
from gatelens.stats.intervals import Interval
from gatelens.stats.significance import FEWEST_CASES, LEVEL, Test
from gatelens.store import Run, Store
from gatelens.store.signs import gained_where_reworded
from gatelens.store.verdicts import resolve

Doubt = Literal["suspects", "harness_changes", "reworded", "scorer_moved", "unaccounted"]


class Comparison:
    """A baseline and a candidate, each under the judge that counts for it."""

    def __init__(
        self,
        store: Store,
        baseline: Run,
        candidate: Run,
        noise: Noise,
        *,
        search: bool = True,
        clusters: Sequence[str] = (),
        accept_judge: Strength = "hash",
    ) -> None:
        """Without `search` the transcripts are not compared, which is quicker."""
        self.search, self.clusters, self._accept_judge = search, clusters, accept_judge
        self.store, self.baseline, self.candidate = store, baseline, candidate
        self.common_judge, self.noise = candidate.common_judge, noise
        self.sides = resolve(store, baseline), resolve(store, candidate)
        self.read_apart = score_obstacle(*self.sides)
        """Why the runs' scores do not compare, if they do not."""
        by_transcript = not (self.common_judge or self.read_apart)
        self.ledger = ledger_of(store, baseline, candidate, by_transcript=by_transcript)
        self.run_rates = rates_of(store, baseline), rates_of(store, candidate)
        self.rates = old, new = self.run_rates[0].recorded, self.run_rates[1].recorded
        self.delta = None if old is None or new is None else new - old
        self.deltas = self.ledger.gaps.deltas(self.delta)
        """Each line's share of the gap, and last the residual."""
        if not (baseline.trials and candidate.trials) and self.delta is not None:
            self.deltas = [*(0.0 for _ in STEPS), self.delta]
        self.sampling = sampling_changes(baseline, candidate)

    @property
    def runs(self) -> list[Run]:
        """Both runs, or the one where it is compared with itself."""
        return list(dict.fromkeys((self.baseline, self.candidate)))

    @cached_property
    def prompts(self) -> Prompts:
        """How the prompts compare."""
        return compare_sent(self.store, self.baseline, self.candidate)

    @cached_property
    def changes(self) -> TranscriptChanges | None:
        """What differs between the paired transcripts. None where the search was left out."""
        if not self.search:
            return None
        return transcript_changes(
            self.store,
            self.sides,
            self.ledger,
            same_judge=self.judges is Likeness.SAME,
            meanwhile=lambda: (self.faults, self.prompts),
        )

    @cached_property
    def judges(self) -> Likeness:
        """Whether the verdicts that are left come from one judge."""
        if self.read_apart:
            return Likeness.DIFFERENT
        if self.common_judge or self.baseline == self.candidate or self.all_identical:
            return Likeness.SAME
        return likeness(self.sides[0].judge, self.sides[1].judge)

    @cached_property
    def judge_is_assumed(self) -> bool:
        """Whether the user accepts a judge that is not shown to be the same.

        That counts for nothing once it has given an identical transcript another verdict.
        """
        accepted = ("unknown", *shared_names(self.sides[0].judge, self.sides[1].judge))
        return (
            self.judges is Likeness.UNKNOWN
            and self._accept_judge in accepted
            and not self.ledger.count(lambda pair: pair.identical and pair.changed)
        )

    @cached_property
    def all_identical(self) -> bool:
        """Whether pairs are left, and each has the same transcript on both sides."""
        others = self.ledger.count(lambda pair: pair.dropped_at == KEPT and not pair.identical)
        return bool(self.ledger.gaps.pairs[-1]) and not others

    @property
    def within_spread(self) -> bool:
        """Whether runs move as far as the residual with nothing changed."""
        return self.within_repeats or self.within_band or self.within_clusters

    @cached_property
    def interval(self) -> Interval | None:
        """The residual's 95% interval, which allows for declared clusters and for known drift."""
        found = self.ledger.estimate(self.clusters, known_drift(self.noise.history))
        return found.interval() if found.cases and not self.read_apart else None

    @property
    def within_clusters(self) -> bool:
        """Whether the luck that declared clusters share could make the residual."""
        return bool(
            self.clusters and self.interval and self.interval.low <= 0 <= self.interval.high
        )

    @property
    def within_repeats(self) -> bool:
        """Whether the repeats alone move as far as the residual."""
        spread = self.noise.spread
        return spread is not None and within(self.deltas[-1] or 0, spread)

    @cached_property
    def band(self) -> DriftBand | None:
        """Where the baseline's history predicts the next run's rate."""
        history = self.noise.history
        return history.band(self.ledger.test.variance) if history else None

    @property
    def within_band(self) -> bool:
        """Whether the residual leaves the baseline's rate within what its history predicts."""
        history, gap = self.noise.history, self.deltas[-1] or 0
        if not (history and self.band):
            return False
        return not gap or not self.band.rules_out_drift(history.rates[-1] + gap, gap)

    @property
    def tolerated_drift(self) -> float | None:
        """Where the model is blamed without a history, how much drift would undo that."""
        if self.band or self.cause not in ("model", "served"):
            return None
        return tolerated_drift(self.deltas[-1] or 0, self.ledger.test.variance)

    @property
    def smallest_gap(self) -> float | None:
        """The least residual that would not have been put down to noise."""
        by_test = self.ledger.test.smallest_gap
        by_band = 0.0
        if self.band and self.noise.history:
            rate, fell = self.noise.history.rates[-1], (self.deltas[-1] or 0) < 0
            by_band = rate - self.band.low if fell else self.band.high - rate
        if self.within_clusters and self.interval:
            by_band = max(by_band, (self.interval.high - self.interval.low) / 2)
        return None if by_test is None else min(1, max(by_test, self.noise.spread or 0, by_band))

    @property
    def is_beyond_noise(self) -> bool:
        """Whether the residual is more than chance and the repeats would give."""
        return self.ledger.test.rejects and not self.within_spread

    @cached_property
    def is_telling(self) -> bool:
        """Whether the residual is beyond noise, or the flips of one change by the harness are."""
        if self.is_beyond_noise or self.within_spread or not self.changes:
            return self.is_beyond_noise
        own = (change for change in self.changes.changes if change.source is Source.HARNESS)
        return any(map(self.changes.is_one_sided, own))

    @cached_property
    def faults(self) -> list[Fault]:
        """The known faults of each run, and of the pair."""
        own = [fault for run in self.runs for fault in run_faults(self.store, run)]
        return own + pair_faults(self.store, self.baseline, self.candidate)

    @cached_property
    def harness_changes(self) -> list[HarnessChange]:
        """The changes in the transcripts that make trials suspect, beyond the known faults."""
        if not self.changes:
            return []
        residual = (self.deltas[-1] or 0) if self.is_telling else 0
        runs = self.baseline, self.candidate
        failed = (self.rates[0] or 0) * self.baseline.trials >= 2
        found = harness_changes(
            self.store, runs, self.changes, self.faults, residual, baseline_failed=failed
        )
        return list(found)

    @cached_property
    def doubt(self) -> Doubt | None:
        """What keeps the residual from the model."""
        if self._known_doubt or not self.changes:
            return self._known_doubt
        residual = self.deltas[-1] or 0
        if self.traced and carries(self._carried_by(*self.faults, *self.traced), residual):
            return "suspects"
        if self.scoring_moved and self.flips_fit_residual:
            return "scorer_moved"
        is_judge_in_doubt = self.judges is Likeness.UNKNOWN and not self.judge_is_assumed
        if is_judge_in_doubt or self.origin.by_model is None or self.origin.by_model >= 0.5:
            return None
        own = [c for c in self.changes.changes if c.source in (Source.MODEL, Source.SERVING)]
        return None if carries(self.changes.residual_of(*own), residual) else "unaccounted"

    @property
    def logged_by_one_judge(self) -> bool:
        """Whether the verdicts that count are the logs' own, and one judge gave them all."""
        own = likeness(self.baseline.manifest.judge, self.candidate.manifest.judge)
        return own is Likeness.SAME and all(side.are_logged for side in self.sides)

    @cached_property
    def scoring_moved(self) -> bool:
        """Whether one judge flipped identical transcripts one way, as flakiness would not."""
        if not self.logged_by_one_judge:
            return False
        flips = self.ledger.gaps.trials[JUDGE]
        net = min(flips, round(abs(self.deltas[JUDGE] or 0) * self.ledger.gaps.pairs[JUDGE]))
        return sign_test((flips + net) // 2, (flips - net + 1) // 2) < 0.01

    @property
    def flips_fit_residual(self) -> bool:
        """Whether identical transcripts flipped the residual's way, at half its rate or more."""
        moved, residual = self.deltas[JUDGE] or 0, self.deltas[-1] or 0
        net = abs(moved) * self.ledger.gaps.pairs[JUDGE]
        identical = self.ledger.count(lambda pair: pair.identical)
        return moved * residual > 0 and net > 1.5 and net >= abs(residual) / 2 * identical

    @property
    def traced(self) -> Sequence[Fault]:
        """The flips that began outside the model, where it would otherwise be blamed."""
        if self._known_doubt:
            return [f for f in self.origin.faults if self._all_fail and not f.kind.of_scorer]
        # The `judge` line already shows an unknown judge that flips identical transcripts.
        is_named = self.judges is Likeness.UNKNOWN and self.ledger.gaps.trials[JUDGE] > 1
        return [fault for fault in self.origin.faults if not (is_named and fault.kind.of_scorer)]

    @cached_property
    def origin(self) -> Origin:
        """What the flipped trials show. They are not read where a setting or a fault is known."""
        is_known = self._plain_cause or (self._known_doubt == "suspects" and not self._all_fail)
        if is_known or not self.changes:
            return Origin()
        runs = self.baseline, self.candidate
        return origin(
            self.store, runs, self.changes, self.ledger.gaps, rose=(self.deltas[-1] or 0) > 0
        )

    @property
    def _all_fail(self) -> bool:
        """Whether the only known fault is that a judge failed every trial alike."""
        return bool(self.faults) and not any(fault.kind.is_a_cause for fault in self.faults)

    def _carried_by(self, *faults: Fault) -> float:
        suspects = [fault for fault in faults if fault.is_suspect]
        _, gained = carried(self.store, self.baseline, self.candidate, suspects)
        return gained / (self.ledger.gaps.pairs[-1] or 1)

    @cached_property
    def _known_doubt(self) -> Doubt | None:
        """What carries half of the residual or more, without tracing the flips."""
        by_suspects, residual = self._carried_by(*self.faults), self.deltas[-1] or 0
        # Cases can become alike by losing text, and then that loss is the cause.
        others = [fault for fault in self.faults if fault.kind is not KINDS["duplicate-cases"]]
        if carries(by_suspects, residual):
            is_effect = self._lies_in_reworded and not carries(self._carried_by(*others), residual)
            return "reworded" if is_effect else "suspects"
        changes = [found.change for found in self.harness_changes]
        by_changes = self.changes.residual_of(*changes) if self.changes else 0
        if changes and carries(by_suspects + by_changes, residual):
            return "harness_changes"
        return "reworded" if self._lies_in_reworded else None

    @property
    def _lies_in_reworded(self) -> bool:
        if not self.prompts.sent.changed_cases:
            return False
        gained = gained_where_reworded(self.store, self.candidate, self.baseline)
        return carries(gained / (self.ledger.gaps.pairs[-1] or 1), self.deltas[-1] or 0)

    @cached_property
    def cause(self) -> str:
        """The first cause that applies to the residual."""
        if self._plain_cause:
            return self._plain_cause
        if (self.judges is Likeness.UNKNOWN and not self.judge_is_assumed) or self.doubt:
            return "unresolved"
        return "model" if self.models_differ else "served"

    @property
    def models_differ(self) -> bool:
        """Whether both runs name their model, and the names differ."""
        old, new = self.baseline.manifest.model.name, self.candidate.manifest.model.name
        return bool(old and new and old != new)

    @cached_property
    def _plain_cause(self) -> str | None:
        """The cause where the set-up or the size of the residual settles it."""
        gaps = self.ledger.gaps
        if not gaps.pairs[-1] or self.judges is Likeness.DIFFERENT:
            return "unresolved"
        if not gaps.trials[-1]:
            return "none"
        if self.prompts.differs:
            return "prompt"
        if self.sampling:
            return "decoding"
        if any(fault.is_setting for fault in self.faults):
            return "harness"
        return None if self.is_beyond_noise else "noise"

    @cached_property
    def moved_tags(self) -> dict[str, Test]:
        """The tags whose own residual is more than noise, with their tests, the surest first."""
        tags, spread = self.ledger.gaps_by_tag, self.noise.spread or 0
        if self.band:
            # Drift moves every tag with the whole run.
            drifted = abs(self.deltas[-1] or 0) if self.within_band else 0
            spread = max(spread, (self.band.high - self.band.low) / 2, drifted)
        tests = {
            tag: self.ledger.test_of(tag)
            for tag, gaps in tags.items()
            if gaps.trials[-1] >= FEWEST_CASES and not within(_residual(gaps), spread)
        }
        # Among many tags, some will stand out by chance alone.
        moved = [tag for tag in tests if tests[tag].p < LEVEL / len(tags)]
        return {tag: tests[tag] for tag in sorted(moved, key=lambda tag: tests[tag].p)}

    @cached_property
    def gathering(self) -> Gathering | None:
        """The tag or the new tool call that the newly failing cases share."""
        return None if self.judges is Likeness.DIFFERENT else gathering(self.ledger, self.changes)

    @cached_property
    def leading_tags(self) -> list[str]:
        """The moved tags whose change the figure for the whole run hides or dilutes."""
        if self.judges is Likeness.DIFFERENT:
            return []
        if not self.is_beyond_noise:
            return list(self.moved_tags)
        whole, found = self.ledger.gaps, []
        for tag in self.moved_tags:
            gaps = self.ledger.gaps_by_tag[tag]
            share_of_pairs = gaps.pairs[-1] / whole.pairs[-1]
            share_of_gap = _residual(gaps) * share_of_pairs / _residual(whole)
            # A small tag leads if it holds most of the gap, or if it moved against the rest.
            if share_of_pairs <= 0.5 and not 0 <= share_of_gap < 0.8:
                found.append(tag)
        return found


def _residual(gaps: Gaps) -> float:
    old, new = gaps.rates[-1]
    return (new or 0) - (old or 0)
