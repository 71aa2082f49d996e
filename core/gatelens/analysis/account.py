"""A comparison's headline, as findings that go no further than its evidence."""

from collections.abc import Iterator

from gatelens.analysis.checks.faults import describe
from gatelens.analysis.checks.partial import missing_parts
from gatelens.analysis.comparison import Comparison
from gatelens.analysis.evidence import (
    SET_ASIDE,
    grew_longer,
    harness_settings,
    model_names,
    residual_evidence,
    residual_variant,
    tag_holding,
)
from gatelens.analysis.faults import Fault, is_widespread
from gatelens.analysis.findings import Finding, setting
from gatelens.analysis.gathering import Gathering
from gatelens.analysis.judges import Likeness, likeness
from gatelens.analysis.leads import (
    ROUTES,
    leading_change,
    leading_fault,
    line_of,
    widest_fault,
)
from gatelens.analysis.ledger import CASES, JUDGE, STEPS
from gatelens.analysis.marking import marked_faults
from gatelens.analysis.scores import polarity_in_doubt
from gatelens.changes import Change, Source
from gatelens.changes.wording import describe_change
from gatelens.faults import Category
from gatelens.store import TrialFilter, lines
from gatelens.store.states import shared_cases

VISIBLE = 0.0005
"""A share of the gap that shows at one decimal of a point."""
_OF_THE_INPUT = ("context-differs", "tool-results-differ")


def summary(both: Comparison) -> list[Finding]:
    """What happened, and what a reader who stops there must still know."""
    found = _story(both)
    if any(map(polarity_in_doubt, both.sides)):
        found.insert(1, Finding("polarity_in_doubt"))
    # Where the model is the cause, the split has named both.
    named = both.cause == "model" and any(one.code == "split" for one in found)
    if both.models_differ and not named:
        found.append(Finding("models_differ", models=model_names(both)))
    marked = [fault for run in both.runs for fault in marked_faults(both.store, run)]
    if fault := max(reversed(marked), key=lambda fault: fault.trials, default=None):
        found.append(Finding("fault_marked", found=describe(fault, name_run=True)))
    return [*found, *corrections(both)]


def corrections(both: Comparison) -> Iterator[Finding]:
    """For each run, how many verdicts people changed, with its rate before and after."""
    for run, side, rates in zip(both.runs, both.sides, both.run_rates, strict=False):
        if side.overridden:
            ids = lines.trial_ids(both.store, run, TrialFilter(overridden=True))
            read = lines.trial_lines(both.store, run, ids)
            if changed := sum(line.current not in (None, line.verdict) for line in read):
                yield Finding("corrected", run, trials=changed, old=rates.recorded, new=rates.rate)


def judged_by(both: Comparison) -> str:
    """Who gave the verdicts that the judge's line changes: `judge`, `people` or `both`."""
    by_people = both.ledger.count(lambda pair: pair.changed and pair.overridden)
    if not by_people:
        return "judge"
    rejudged = any(side.rejudging_id for side in both.sides)
    return "both" if rejudged or by_people < both.ledger.gaps.trials[JUDGE] else "people"


def _story(both: Comparison) -> list[Finding]:
    gaps = both.ledger.gaps
    if both.delta is None:
        blank = [score.run for score in both.run_rates[: len(both.runs)] if score.recorded is None]
        moved = Finding("no_rate", runs=blank)
    else:
        moved = Finding("change", gap=both.delta)
    every = {cause: share for cause, share in zip(STEPS, both.deltas, strict=False) if share}
    largest_first = sorted(every.items(), key=lambda item: -abs(item[1]))
    shares = {cause: share for cause, share in largest_first if abs(share) >= VISIBLE}
    if both.read_apart:
        return [Finding("read_apart", moved=moved, why=both.read_apart)]
    own = score_moved(both)
    moved = own or moved
    if blank := [run for run in both.runs if not run.trials]:
        return [
            Finding("moved", moved=moved),
            Finding("no_trials_to_split", runs=blank, settings=_settings(both)),
        ]
    opening = Finding("moved", moved=moved)
    fault = leading_fault(both)
    if fault:
        opening = Finding("moved_by_fault", moved=moved, found=describe(fault, name_run=True))
    elif (
        0
        < 2 * (shared := shared_cases(both.store, both.baseline, both.candidate))
        < (most := max(run.observed["cases"] for run in both.runs))
    ):
        opening = Finding("moved_on_other_cases", moved=moved, shared=shared, most=most)
    if not gaps.pairs[-1]:
        lost = [cause for cause in SET_ASIDE if gaps.trials[STEPS.index(cause)] and not fault]
        apart = Finding("not_comparable", why=residual_evidence(both), causes=lost)
        return [opening, *_in_other_run(both, fault), apart]
    if both.judges is Likeness.DIFFERENT:
        shares = {} if own else shares
        apart = Finding("judged_apart", moved=moved, shares=shares, judged_by=judged_by(both))
        return [apart, *_other_fault(both, None)]
    change = None if fault else leading_change(both)
    # A trait of most replies says less about where the gap lies than a tag does.
    if change and (both.leading_tags or gathered(both)) and 2 * len(change.cases) > change.total:
        change = None
    if change:
        opening = Finding("moved_by_change", moved=moved, change=describe_change(change))
    of_serving = fault is not None and fault.kind.category is Category.SERVING
    variant = (
        "agree_in_doubt" if both.cause == "none" and _in_doubt(both) else residual_variant(both)
    )
    split = Finding(
        "split",
        gap=both.delta,
        shares=shares,
        explained=sum(every.values()),
        residual=both.deltas[-1],
        cause=both.cause,
        smallest_gap=both.smallest_gap,
        sampling=both.sampling or [],
        models=model_names(both),
        variant="server_suspected" if of_serving and variant == "suspects" else variant,
        judged_by=judged_by(both),
        settings=[] if fault and fault.is_setting else harness_settings(both),
        line_of_fault=fault and line_of(fault),
    )
    reworded = both.prompts.changes[:1] if both.cause == "prompt" and not fault else []
    rest = [split, *(Finding("prompt_change", change=one) for one in reworded)]
    if own and shares:
        rest = rest[1:]  # Its figures are in failures, whose sign is in doubt.
    rest += [*_new_failures(both), *_other_fault(both, fault), *_caveats(both)]
    rest += _behaviour(both, fault, change)
    leads = [] if own else [_tag_moved(both, tag) for tag in both.leading_tags[:2]]
    if fault:
        serving = [Finding("fault_of_serving")] * of_serving
        return [opening, *_in_other_run(both, fault), *serving, *rest]
    if leads and not change:
        return [*leads, Finding("moved_overall", moved=moved), *rest]
    return [opening, *leads, *rest]


def score_moved(both: Comparison) -> Finding | None:
    """The score's own movement, where nothing says which way is worse."""
    old, new = both.rates
    doubted = next(filter(polarity_in_doubt, both.sides), None)
    if doubted is None or old is None or new is None:
        return None
    return Finding("score_moved", score=doubted.run.score or "score", old=1 - old, new=1 - new)


def gathered(both: Comparison) -> Gathering | None:
    """What the newly failing cases share, where no test, fault or setting has said more."""
    found = both.gathering
    if not found or both.leading_tags or leading_fault(both) or score_moved(both):
        return None
    return found if both.cause in ("noise", "unresolved", "model", "served") else None


def _new_failures(both: Comparison) -> Iterator[Finding]:
    if found := gathered(both):
        rates = _tag_rates(both, found.tag.name) if found.tag else None
        yield Finding("new_failures_share", found=found, rates=rates, yet=both.cause == "noise")


def _other_fault(both: Comparison, leading: Fault | None) -> Iterator[Finding]:
    fault = widest_fault(both)
    if fault and not leading and not (fault.is_setting and both.cause == "harness"):
        yield Finding("fault_too", found=describe(fault, name_run=True))
        yield from _in_other_run(both, fault)


def _in_other_run(both: Comparison, named: Fault | None) -> Iterator[Finding]:
    """The same kind of fault in the run that the headline has not blamed."""
    if named and not named.is_setting:
        same = [one for one in both.faults if one.kind is named.kind and one.run != named.run]
        if trials := sum(one.trials for one in same):
            yield Finding("fault_in_both", same[0].run, trials=trials, at_least=same[0].at_least)


def _in_doubt(both: Comparison) -> bool:
    return any(fault.is_suspect and is_widespread(fault) for fault in both.faults)


def _behaviour(both: Comparison, fault: Fault | None, led: Change | None) -> Iterator[Finding]:
    """What the transcripts add where the opening sentence has not said it."""
    if not both.changes:
        return
    changes = both.changes.changes
    if fault:
        seen = leading_change(both) if fault.is_suspect else None
        # A scorer may have tripped on something new in the replies.
        is_new = seen and fault.kind.of_scorer and seen.source is Source.MODEL and seen.text
        if seen and (is_new or fault in both.traced):
            yield Finding("also_changed", change=describe_change(seen))
        return
    if both.doubt in ("harness_changes", "reworded"):
        # What the model was given shows that change. Any later sign is only its effect.
        given = (one for one in both.origin.faults if one.kind.code in _OF_THE_INPUT)
        if first := next(given, None):
            yield Finding("run_fault", found=describe(first, name_run=True))
    own = next((change for change in changes if change.source is Source.MODEL), None)
    if not led and both.cause in ("served", "model") and (shift := both.origin.shift):
        word, gained, flips, of = shift
        yield Finding("flips_share", word=word, gained=gained, flips=flips, of=of)
    if led and (others := _other_carriers(both, led)):
        yield Finding("more_changes", changes=others)
    if grew_longer(both):
        yield Finding("longer_under_one_cap")
    elif own and both.cause in ("none", "noise"):
        yield Finding("behaviour_changed", change=describe_change(own))
    elif own and not led and both.cause in ("served", "model"):
        yield Finding("also_changed", change=describe_change(own))
    route = next((change for change in changes if change.kind in ROUTES), None)
    if route and route is not led and both.cause == "served":
        yield Finding("also_changed", change=describe_change(route))


def _other_carriers(both: Comparison, led: Change) -> int:
    """How many further changes each add a tenth of the residual, in cases of their own."""
    found, residual = both.changes, both.deltas[-1] or 0
    assert found
    named = [led]
    for change in found.changes if residual else ():
        added = found.residual_of(*named, change) - found.residual_of(*named)
        own = set(change.cases).difference(*(one.cases for one in named))
        if added / residual >= 0.1 and len(own) > 0.8 * len(change.cases):
            named.append(change)
    return len(named) - 1


def _settings(both: Comparison) -> list[Finding]:
    """The settings that differ and bear on a comparison, the weightiest first."""
    from gatelens.analysis.manifests import diff_manifests

    fields = diff_manifests(both.store, both.baseline, both.candidate)
    return [
        Finding(
            "setting_changed",
            key=field.path,
            old=setting(field.path, field.baseline),
            new=setting(field.path, field.candidate),
        )
        for field in fields
        if field.status == "changed" and not field.path.startswith(("reported", "created"))
    ]


def _tag_moved(both: Comparison, tag: str) -> Finding:
    old, new = both.ledger.gaps_by_tag[tag].rates[-1]
    rates, p = _tag_rates(both, tag), both.moved_tags[tag].p
    return Finding("tag_moved", tag=tag, rose=(new or 0) > (old or 0), rates=rates, p=p)


def _tag_rates(both: Comparison, tag: str) -> Finding:
    """A tag's rates on the pairs that are kept. Its row under "By tag" is over all its pairs."""
    gaps = both.ledger.gaps_by_tag[tag]
    old, new = gaps.rates[-1]
    is_part = gaps.pairs[-1] < gaps.pairs[CASES]
    return Finding("rates_of_kept" if is_part else "rates", old=old, new=new)


def suspects_judge(both: Comparison) -> bool:
    """Whether an unpinned judge flipped identical transcripts at a rate that fits the residual.

    A stray flip among many is flakiness, and points at nothing.
    """
    return (
        both.cause == "unresolved" and both.judges is Likeness.UNKNOWN and both.flips_fit_residual
    )


def _caveats(both: Comparison) -> Iterator[Finding]:
    gaps = both.ledger.gaps
    shared, left = gaps.pairs[CASES], gaps.pairs[-1]
    if both.cause in ("none", "noise") and left <= 0.85 * shared:
        yield Finding("many_set_aside", pairs=shared - left)
    if likeness(both.baseline.manifest.judge, both.candidate.manifest.judge) is Likeness.DIFFERENT:
        yield Finding("judge_changed")
    if suspects_judge(both):
        identical = both.ledger.count(lambda pair: pair.identical)
        yield Finding("judge_suspected", trials=gaps.trials[JUDGE], identical=identical)
    if tagged := tag_holding(both, JUDGE):
        yield Finding("flips_gathered", where=tagged)
    if both.prompts.differs and both.cause != "prompt":
        yield Finding("prompt_changed_too")
    blamed = both.cause in ("served", "model")
    if blamed and both.judge_is_assumed:
        yield Finding("judge_assumed")
    if both.prompts.sent.changed_cases and residual_variant(both) != "reworded":
        yield Finding("cases_reworded")
    prompt, sampling = both.prompts.differs is None, both.sampling is None
    if blamed and (prompt or sampling):
        yield Finding("not_ruled_out", prompt=prompt, sampling=sampling)
    if any(missing_parts(both.store, run) for run in both.runs):
        yield Finding("a_run_is_partial")
