"""The baseline's earlier runs, which show how far a rate drifts when nothing has changed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import sqrt

from gatelens.analysis.faults import is_widespread
from gatelens.analysis.pair_faults import pair_faults
from gatelens.analysis.rates import rates_of, weigh
from gatelens.analysis.repeats import has_own_fault, own_cases, unlike, verdicts, with_settings_of
from gatelens.stats.drift import DriftBand, drift_band, excess_variance
from gatelens.stats.series import is_outage, nightly_series
from gatelens.stats.trend import find_trend
from gatelens.store import Run, Store
from gatelens.store.checks import flag_counts
from gatelens.store.flags import Flag
from gatelens.store.pairs import pairing
from gatelens.store.states import Attempt, states

_MOST_RUNS, _MOST_LARGE_RUNS = 30, 10
_LARGE_RUN = 50_000
"""A run with more cases than this takes a noticeable time to read."""

Shares = dict[int, float]
"""Each case's share of failures, by its id."""


@dataclass(frozen=True)
class History:
    """Two or more runs with the baseline's settings since the last step. The baseline is last."""

    runs: list[Run]
    rates: list[float]
    """On the cases of the pair, by each run's own verdicts."""
    excess: float
    """How much more the rates vary than sampling explains, as a variance. It can be negative."""
    baseline_stands_out: bool
    odd: list[Run]
    """The earlier runs that stand out. They count all the same, and widen the band."""

    @property
    def drift(self) -> float:
        """The standard deviation of a run's own shift."""
        return sqrt(max(self.excess, 0))

    def band(self, gap_variance: float) -> DriftBand:
        """Where the next run's rate should fall, given the sampling variance of a gap."""
        band = drift_band(self.rates, gap_variance)
        assert band is not None
        return band


def history_of(
    store: Store, baseline: Run, candidate: Run, others: Collection[Run] = ()
) -> History | None:
    """Find the baseline's history in the store. `others` have another part in the comparison."""
    baseline = baseline.as_logged()
    most = _MOST_LARGE_RUNS if baseline.observed["cases"] > _LARGE_RUN else _MOST_RUNS
    earlier = _earlier(store, baseline, candidate, others)
    found = list(islice(_nights(store, baseline, candidate, earlier), most))[::-1]
    while history := _history(found, baseline, candidate):
        # Some faults show only beside another run. That search is slow, so few runs get it.
        faulty = {
            run
            for run, shares in found[-len(history.runs) : -1]
            if _differs(shares, found[-1][1])
            and any(map(is_widespread, pair_faults(store, baseline, run)))
        }
        if not faulty:
            break
        found = [night for night in found if night[0] not in faulty]
    return history


def _differs(shares: Shares, other: Shares) -> bool:
    """Whether two runs are more than three standard errors apart on the cases that both have."""
    gaps = [share - other[case] for case, share in shares.items() if case in other]
    return sum(gaps) ** 2 > 9 * sum(gap * gap for gap in gaps)


def _history(found: list[tuple[Run, Shares]], baseline: Run, candidate: Run) -> History | None:
    if len(found) < 2 or found[-1][0] != baseline:
        return None
    series = nightly_series([shares for _, shares in found])
    trend = find_trend(*series)
    stands_out = trend.too_early is not None
    if stands_out and _is_before(candidate, baseline):
        return None  # The pair is read backwards over a change, so the history is the candidate's.
    start = trend.steps[-1].night if trend.steps else 0
    rates = [rate or 0.0 for rate in series.rates[start:]]
    if len(rates) < 2:
        return None
    runs = [run for run, _ in found[start:]]
    odd = [found[at][0] for at in trend.odd if at >= start]
    return History(runs, rates, excess_variance(rates, series.run_variance), stands_out, odd)


def known_drift(history: History | None) -> float:
    """The drift that an interval allows for. Fewer than five runs say too little about it."""
    return history.drift if history and len(history.runs) >= 5 else 0.0


def case_shares(store: Store, run: Run, reference: Run, *, as_counted: bool = False) -> Shares:
    """The run's conclusive cases. One that `reference` has under another id takes that id.

    With `as_counted`, an inconclusive trial counts as it does in the harness's own rate.
    """
    known, rule = states(store, run), reference.manifest.rule
    read = _counted if as_counted else verdicts
    weighed = {pattern: weigh(rule, read(case)) for pattern, case in known.attempts.items()}
    share = {
        pattern: failures / weight for pattern, (failures, weight) in weighed.items() if weight
    }
    found = {c: share[p] for c, p in zip(known.cases, known.in_order, strict=True) if p in share}
    if run.observed["inputs"] == reference.observed["inputs"]:
        return found
    moved = pairing(store, run, reference).moved
    # A case that has lost its id to another is kept apart, under the negative of that id.
    return {moved.get(case, case) or -case: value for case, value in found.items()}


def _counted(attempts: Iterable[Attempt]) -> list[float]:
    shares = (one.counted if one.current is None else one.current for one in attempts)
    return [share for share in shares if share is not None]


def had_outage(store: Store, run: Run) -> bool:
    """Whether too few of the run's trials are conclusive for its rate to mean anything."""
    return is_outage(run.trials - rates_of(store, run).inconclusive, run.trials)


def _is_before(run: Run, other: Run) -> bool:
    return run.started is not None and other.started is not None and run.started < other.started


def _earlier(store: Store, baseline: Run, candidate: Run, others: Collection[Run]) -> list[Run]:
    """The runs with the baseline's settings that started before it, the latest first."""
    if not baseline.started or not (baseline.manifest.model.name or baseline.manifest.task_name):
        return []
    taken = {run.id for run in (candidate, *others)}
    found = [
        run.as_logged()
        for run in with_settings_of(store, baseline)
        if run.id not in taken and _is_before(run, baseline)
    ]
    return sorted(found, key=lambda run: (run.started, run.key), reverse=True)


def _nights(
    store: Store, baseline: Run, candidate: Run, earlier: Sequence[Run]
) -> Iterator[tuple[Run, Shares]]:
    """The baseline, and each earlier run that is a fresh sample of most of the pair's cases."""
    common = own_cases(store, candidate, baseline).keys() if earlier else ()

    def asks_otherwise(run: Run) -> bool:
        return 2 * pairing(store, run, baseline).reworded > len(common)

    for run in (baseline, *earlier) if common else ():
        if run != baseline and (
            flag_counts(store, run)[Flag.CACHED]
            or unlike(store, run, baseline)
            or has_own_fault(store, run, baseline)
            # Some tasks make up new inputs for every run, and then the pair's differ too.
            or (asks_otherwise(run) and not asks_otherwise(candidate))
        ):
            continue
        shares = {c: value for c, value in case_shares(store, run, baseline).items() if c in common}
        if not (had_outage(store, run) or is_outage(len(shares), len(common))):
            yield run, shares
