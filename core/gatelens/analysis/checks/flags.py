"""Replies that were flagged at import: not new, or not only an answer."""

from collections.abc import Iterator

from gatelens.analysis.checks.base import Evidence, run_check
from gatelens.store import Run, Store, TrialFilter
from gatelens.store.checks import flag_counts
from gatelens.store.flags import Flag


def _flagged(store: Store, run: Run, flag: Flag) -> Iterator[Evidence]:
    if number := flag_counts(store, run)[flag]:
        yield Evidence(run, number, TrialFilter(flag=flag))


@run_check("cached", "{trials:#reply/replies} came from a cache, not from a new call.")
def cached(store: Store, run: Run) -> Iterator[Evidence]:
    """The harness answered from its cache."""
    if not run.parent_id:
        yield from _flagged(store, run, Flag.CACHED)


@run_check("carried", "{trials:#reply/replies} came over from the parent run, not from a new call.")
def carried(store: Store, run: Run) -> Iterator[Evidence]:
    """A re-run kept some of its parent's replies."""
    if run.parent_id:
        yield from _flagged(store, run, Flag.CACHED)


@run_check(
    "reasoning",
    "{trials:#reply/replies} had reasoning inside the text that was scored. It is shown "
    "apart, but the judge may have graded it as the answer.",
)
def reasoning(store: Store, run: Run) -> Iterator[Evidence]:
    """The model's reasoning was left in its reply."""
    return _flagged(store, run, Flag.REASONING_IN_REPLY)


@run_check(
    "forged",
    "{trials:#reply/replies} had a judge's verdict words in the model's own text, which a judge "
    "may have quoted as its own. Re-judging takes no quoted verdict.",
)
def forged(store: Store, run: Run) -> Iterator[Evidence]:
    """The reply holds what looks like a verdict."""
    return _flagged(store, run, Flag.VERDICT_IN_REPLY)
