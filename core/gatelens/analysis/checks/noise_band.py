"""What a reader should know of the repeats that make up the noise band."""

from collections.abc import Iterator

from gatelens.analysis.checks.base import Evidence, pair_check
from gatelens.analysis.comparison import Comparison
from gatelens.analysis.findings import Finding


@pair_check(
    "repeat",
    "The remaining gap counts as noise only because of {repeats:and}, found in the store by the "
    "same settings. Check that each ran on the candidate's system.",
)
def found_repeats_decide(both: Comparison) -> Iterator[Evidence]:
    """Repeats that nobody named overrule the test."""
    overruled = both.cause == "noise" and both.ledger.test.rejects
    if overruled and not (both.noise.named or both.within_band):
        yield Evidence(both.candidate, repeats=[point.run for point in both.noise.repeats[1:]])


@pair_check(
    "odd_baseline",
    "It stands out from the runs before it, so it is a poor baseline. Compare with {before} too.",
)
def odd_baseline(both: Comparison) -> Iterator[Evidence]:
    """The baseline was one odd night, or the first after a change."""
    history = both.noise.history
    if history and history.baseline_stands_out:
        yield Evidence(both.baseline, before=history.runs[-2])


@pair_check(
    "odd_history",
    "The noise band is wide because of {odd:and}, which stood out. It may hide a real change; "
    "`gatelens trend` shows whether this one lasts.",
)
def odd_history(both: Comparison) -> Iterator[Evidence]:
    """A bad night among the earlier runs may be all that overrules the test."""
    history = both.noise.history
    if history and history.odd and both.ledger.test.rejects and both.within_band:
        yield Evidence(both.baseline, odd=history.odd)


@pair_check("repeat", "Its noise band is under the runs' own judge, not the one that counts here.")
def other_judge(both: Comparison) -> Iterator[Evidence]:
    """The candidate was re-judged and its repeats were not."""
    if both.noise.spread is not None and both.noise.own_judge:
        yield Evidence(both.candidate)


@pair_check("repeat", "Its repeats leave out {runs:and}: {why}.")
def left_out(both: Comparison) -> Iterator[Evidence]:
    """Runs look like repeats but do not count. Those with one reason share a warning."""
    reasons: list[Finding] = []
    for _, why in both.noise.left_out:
        if why not in reasons:
            reasons.append(why)
    for why in reasons:
        runs = [run for run, own in both.noise.left_out if own == why]
        shared = Finding(why.code, trials=why.trials, several=len(runs) > 1, **why.params)
        yield Evidence(both.candidate, runs=runs, why=shared)
