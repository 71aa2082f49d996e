"""The evidence for each line of a comparison's account, and for its remaining gap."""

from collections.abc import Iterator

from gatelens.analysis.checks.faults import describe
from gatelens.analysis.checks.inconclusive import caps_reached, counted
from gatelens.analysis.comparison import Comparison
from gatelens.analysis.findings import Finding
from gatelens.analysis.judges import Likeness, likeness
from gatelens.analysis.leads import (
    ROUTES,
    leading_change,
    line_of,
)
from gatelens.analysis.ledger import ACCOUNTING, CASES, JUDGE, STEPS, UNSCORED
from gatelens.changes import Place
from gatelens.changes.significance import sign_test
from gatelens.model import Reason
from gatelens.text import percent

SET_ASIDE = {
    "accounting": Reason.ERROR,
    "truncation": Reason.TRUNCATED,
    "filter": Reason.BLOCKED,
    "marked": Reason.MARKED,
    "unscored": Reason.UNSCORED,
}


def residual_variant(both: Comparison) -> str | None:
    """What more there is to say of a residual than its cause."""
    if both.cause == "unresolved":
        places = {found.change.place for found in both.harness_changes}
        is_scorers = both.doubt == "harness_changes" and places == {Place.RATIONALE}
        if is_scorers and both.scoring_moved and both.flips_fit_residual:
            return "scorer_moved"
        return "scorer_changes" if is_scorers else both.doubt
    if both.cause == "noise" and both.ledger.test.rejects and both.within_band:
        return "drifts"
    if both.cause == "served" and (change := leading_change(both)) and change.kind in ROUTES:
        return "rerouted"
    if both.cause != "served" or (both.changes and both.changes.behaviour.changed):
        return None
    if both.origin.shift:
        return None
    return "unconfirmed" if both.changes and both.changes.behaviour.p is not None else "unread"


def harness_settings(both: Comparison) -> list[str]:
    return [describe(fault) for fault in both.faults if fault.is_setting]


def grew_longer(both: Comparison) -> bool:
    """Whether the candidate is cut off far more than the baseline, under the same cap."""
    old, new = (rates.reasons.get(Reason.TRUNCATED, 0) for rates in both.run_rates)
    if new < 5 or new / both.candidate.trials < 3 * (old + 1) / (both.baseline.trials or 1):
        return False
    if both.baseline.trials == both.candidate.trials and old and sign_test(new, old) > 0.05:
        return False
    caps = [{cap or run.manifest.cap for cap, _ in run.observed["caps"]} for run in both.runs]
    loops = any(line_of(fault) == "truncation" for fault in both.faults)
    # Without token counts, only the finish reasons say that the stated cap was reached.
    counted = both.candidate.observed["with_tokens"]
    reached = set(caps_reached(both.store, both.candidate)) if counted else caps[1] - {None}
    return bool(reached) and reached <= caps[0] == caps[1] and not loops


def model_names(both: Comparison) -> Finding:
    old, new = (run.manifest.model.name or "" for run in (both.baseline, both.candidate))
    return Finding("models", old=old, new=new)


def residual_evidence(both: Comparison) -> Finding:
    """The evidence for the residual's cause."""
    gaps, test = both.ledger.gaps, both.ledger.test
    old, new = (side.judge for side in both.sides)
    if both.read_apart:
        return Finding("residual_read_apart")
    if not (both.baseline.trials and both.candidate.trials):
        return Finding("residual_no_trials")
    if not gaps.pairs[-1]:
        return Finding("no_conclusive_pair" if gaps.pairs[CASES] else "no_shared_trial")
    if both.judges is Likeness.DIFFERENT:
        return Finding("residual_judges_differ", change=Finding("judge_change", old=old, new=new))
    match both.cause:
        case "none":
            code = "residual_none_else" if gaps.trials[JUDGE] else "residual_none"
            return Finding(code, pairs=gaps.pairs[-1])
        case "prompt":
            return Finding("residual_prompt", changes=both.prompts.changes)
        case "decoding":
            return Finding("residual_decoding", changes=both.sampling)
        case "harness":
            return Finding("residual_harness", changes=harness_settings(both))
        case "unresolved" if both.doubt:
            return Finding(f"residual_{both.doubt}", p=test.p)
        case "noise":
            return Finding(
                "residual_noise",
                p=test.p,
                cases=test.cases,
                smallest_gap=both.smallest_gap,
                spread=both.noise.spread if both.within_repeats else None,
                runs=len(both.noise.repeats),
                drifts=test.rejects and both.within_band,
                clustered=test.rejects and both.within_clusters,
                tags=both.leading_tags,
            )
        case "unresolved":
            return Finding("residual_unresolved", p=test.p, named=bool(old.tag and new.tag))
        case "model":
            return Finding("residual_model", p=test.p, models=model_names(both))
    variant = residual_variant(both)
    if variant == "rerouted":
        return Finding("residual_rerouted", p=test.p)
    return Finding("residual_unconfirmed" if variant else "residual_served", p=test.p)


def line_evidence(both: Comparison, cause: str) -> Finding:
    """The evidence for one line of the ledger."""
    step = STEPS.index(cause)
    return Finding("line", parts=list(_line_parts(both, cause)), tagged=tag_holding(both, step))


def _line_parts(both: Comparison, cause: str) -> Iterator[Finding]:
    old, new, ledger = both.baseline, both.candidate, both.ledger
    touched = ledger.gaps.trials[STEPS.index(cause)]
    if cause == "accounting" and old.manifest.rule != new.manifest.rule:
        yield Finding("rule_changed", old=old.manifest.rule, new=new.manifest.rule)
    if cause == "reporting":
        for s in both.run_rates:
            if s.reported is not None and percent(s.reported) != percent(s.recomputed):
                yield Finding("misreported", s.run, reported=s.reported, recomputed=s.recomputed)
    elif cause == "judge":
        yield from _judge_parts(both, touched)
    elif touched and cause == "cases" and old.trials and new.trials:
        cases = old.observed["cases"], new.observed["cases"]
        if rekeyed := len(ledger.pairing.other_target):
            yield Finding("targets_changed", cases=rekeyed)
        if not rekeyed or cases[0] != cases[1]:
            yield Finding("cases_changed", trials=touched, old=cases[0], new=cases[1])
    elif touched and cause in SET_ASIDE:
        yield from _set_aside(both, cause)
        if kinds := {fault.kind.code for fault in both.faults if line_of(fault) == cause}:
            yield Finding("of_faults", kinds=sorted(kinds))
        if cause == "truncation" and grew_longer(both):
            yield Finding("grew_longer")
    if cause == "accounting" and (
        lone := ledger.count(lambda pair: pair.dropped_at == ACCOUNTING and not pair.known)
    ):
        yield Finding("lone_attempts", trials=lone)


def tag_holding(both: Comparison, step: int) -> Finding | None:
    """The tag that holds most of a step's trials though it has few of the run's, if one does."""
    whole = both.ledger.gaps
    for tag, gaps in reversed(both.ledger.gaps_by_tag.items()):
        few = gaps.pairs[CASES] <= 0.4 * whole.pairs[CASES]
        if few and gaps.trials[step] >= max(8, 0.8 * whole.trials[step]):
            every = gaps.trials[step] == whole.trials[step]
            return Finding("all_tagged" if every else "most_tagged", tag=tag)
    return None


def _set_aside(both: Comparison, cause: str) -> Iterator[Finding]:
    reason = SET_ASIDE[cause]
    if reason is Reason.UNSCORED and any(side.rejudging_id or side.replaces for side in both.sides):
        yield Finding("still_unscored", trials=both.ledger.gaps.trials[UNSCORED])
        return
    counts = {run: counted(both.store, run, lambda k: k.reason == reason) for run in both.runs}
    runs = [run for run in counts if counts[run].trials]
    caps = {cap for run in runs for cap in caps_reached(both.store, run)}
    cap = min(caps) if reason is Reason.TRUNCATED and len(caps) == 1 else None
    if runs:
        ways = [dict(counts[run].params) for run in runs]
        yield Finding("set_aside", reason=reason, cap=cap, runs=runs, ways=ways)
        step = STEPS.index(cause)
        pairs = both.ledger.count(lambda pair: pair.dropped_at == step and bool(pair.known))
        if pairs != sum(counts[run].trials for run in runs):
            yield Finding("pairs_in_all", trials=pairs)


def _judge_parts(both: Comparison, changed: int) -> Iterator[Finding]:
    old, new = (run.manifest.judge for run in (both.baseline, both.candidate))
    if likeness(old, new) is Likeness.DIFFERENT and (changed or both.common_judge):
        yield Finding("judge_change", old=old, new=new)
    if replaced := next((side for side in both.sides if side.rejudging_id), None):
        before, after = both.ledger.gaps.rates[JUDGE]
        judge = replaced.judge.tag or "the judge"
        yield Finding("rejudged", trials=changed, judge=judge, old=before, new=after)
    by_people = both.ledger.count(lambda pair: pair.changed and pair.overridden)
    if by_people:
        yield Finding("by_people", trials=by_people)
    if changed > by_people and not replaced:
        yield Finding("identical_flipped", trials=changed - by_people)


def bounds(both: Comparison) -> Finding:
    """How far the inconclusive trials could move the gap."""
    if both.ledger.bounds is None:
        return Finding("no_bounds")
    low, high = both.ledger.bounds
    unknown = both.ledger.count(lambda pair: (pair.known or ()).count(None))
    rejudged = any(side.rejudging_id for side in both.sides)
    return Finding("bounds", trials=unknown, low=low, high=high, rejudged=rejudged)
