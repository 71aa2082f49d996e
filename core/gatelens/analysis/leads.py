"""The fault or the change that a headline opens with."""

from gatelens.analysis.comparison import Comparison
from gatelens.analysis.faults import Fault, is_widespread
from gatelens.analysis.harness_changes import carries
from gatelens.analysis.ledger import CASES, STEPS
from gatelens.analysis.pair_faults import carried
from gatelens.changes import Change, Kind, Place, Source
from gatelens.changes.records import ENVIRONMENT
from gatelens.faults import KINDS, REPETITION_LOOP, Category

_LINES = {
    Category.ERROR: "accounting",
    Category.UNSCORED: "unscored",
    Category.OTHER_CASE: "cases",
}
ROUTES = (Kind.HOST, Kind.MODEL)
"""The changes which show that something else answered the calls."""
_SET_UP_APART = ("prompt", "decoding", "harness")
"""Under these causes a change in the output is only an effect, and does not lead."""


def line_of(fault: Fault) -> str | None:
    """The line of the ledger that takes a fault's trials, if they do not count."""
    if fault.kind in (REPETITION_LOOP, KINDS["reply-runs-on"]):
        return "truncation"
    return _LINES.get(fault.kind.category) if fault.proof else None


def leading_fault(both: Comparison) -> Fault | None:
    """The fault that carries half of the gap, or a widespread one where nothing moved."""
    parts = [(_part_of_gap(both, fault), fault) for fault in (*both.faults, *both.traced)]
    if both.cause == "prompt" or (both.cause == "unresolved" and both.doubt == "reworded"):
        # Cases that have become alike are an effect of what their prompts lost.
        parts = [item for item in parts if item[1].kind is not KINDS["duplicate-cases"]]
    if carrying := [item for item in parts if carries(item[0], both.delta or 0)]:
        carrying = [item for item in carrying if item[1].kind.is_a_cause] or carrying
        _, fault = max(carrying, key=lambda item: (abs(item[0]), item[1].run == both.candidate))
        # A few suspects can carry a gap that is itself no more than noise.
        if fault.proof or both.cause != "noise" or is_widespread(fault):
            return fault
    if both.cause == "unresolved" and both.doubt == "suspects":
        # No one fault carries half of the whole gap, but together they carry half of what is left.
        sign = 1 if (both.deltas[-1] or 0) > 0 else -1
        return max((item for item in parts if item[1].is_suspect), key=lambda x: sign * x[0])[1]
    if both.cause == "unresolved" and both.doubt == "unaccounted":
        # With nothing in the replies to account for the gap, a scorer's fault is the best lead.
        scorers = [(part, fault) for part, fault in parts if fault.kind.of_scorer]
        part, lead = max(scorers, key=lambda x: x[0] * (both.delta or 0), default=(0, None))
        return lead if carries(2 * part, both.delta or 0) else None
    explained = any(abs(share or 0) >= 0.03 for share in both.deltas[: len(STEPS)])
    return widest_fault(both) if both.cause in ("none", "noise") and not explained else None


def widest_fault(both: Comparison) -> Fault | None:
    """The widespread fault with the most trials, the candidate's first."""
    found = filter(is_widespread, both.faults)
    return max(found, key=lambda fault: (fault.trials, fault.run == both.candidate), default=None)


def leading_change(both: Comparison) -> Change | None:
    """The most telling change whose cases carry half of the gap, the harness's first."""
    found = both.changes
    if not found or not both.is_telling:
        return None
    carrying = [
        change
        for change in found.changes
        if change.place is not Place.PROMPT
        and (both.cause not in _SET_UP_APART or change.place in ENVIRONMENT)
        and (both.is_beyond_noise or found.is_one_sided(change))
        and carries(found.residual_of(change), both.delta or 0)
    ]
    same_name = both.baseline.manifest.model.name == both.candidate.manifest.model.name

    def rank(change: Change) -> tuple[bool, bool]:
        return change.source is not Source.HARNESS, not (same_name and change.kind in ROUTES)

    return min(carrying, key=rank, default=None)


def _part_of_gap(both: Comparison, fault: Fault) -> float:
    if fault.kind.category is Category.OTHER_CASE and fault.proof:
        return both.deltas[CASES] or 0
    gained, _ = carried(both.store, both.baseline, both.candidate, [fault])
    if fault.kind is KINDS["verdict-misread"]:
        # Each of these verdicts is the wrong way round, whatever its partner's happens to be.
        gained = (fault.failed - fault.passed) * fault.scale
        gained *= 1 if fault.run == both.candidate else -1
    return gained / (both.ledger.gaps.pairs[CASES] or 1)
