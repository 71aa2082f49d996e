"""Running trials again, and storing the result as a new run that is linked to its parent."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gatelens.analysis.replaying import CALLED_A_TOOL, ended_well
from gatelens.errors import CancelledError, JudgeRefusedError
from gatelens.faults import RunSigns
from gatelens.importers import ParsedRun
from gatelens.ingest import store_run
from gatelens.ingest.facts import stage
from gatelens.judging.identity import digest, require_unmoved
from gatelens.judging.runner import execute
from gatelens.judging.verdict_parser import CALL_FAILED
from gatelens.llm.backends import Request, with_defaults
from gatelens.llm.client import Answer, ServerError
from gatelens.llm.workers import ask_all
from gatelens.model import Label, Manifest, Rejudging, Reply, Trial, Verdict
from gatelens.progress import Progress, silent
from gatelens.rerun.carrying import flag_as_copy, with_own_cap
from gatelens.rerun.plan import RerunPlan
from gatelens.rerun.replay import Draft
from gatelens.store import Run, Store, edits, rejudgings, runs
from gatelens.store.clock import now
from gatelens.store.lines import Line, trial_lines
from gatelens.store.pairs import partners
from gatelens.store.scores import scored_trials
from gatelens.text import count, listed, one_line

_SCORING = "rerun"


@dataclass(frozen=True)
class Rerun:
    """A re-run that has been stored."""

    run: Run
    changes: Sequence[tuple[Line, Line]] = field(repr=False)
    """Each trial that was sent again: before, and after."""
    left_to_harness: dict[str, list[str]]
    """The cases that could not be replayed, or not to their end, by the reason."""
    added: int = 0
    """How many trials it has that its partial parent lacked."""
    warnings: Sequence[str] = ()

    def summary(self) -> str:
        """What the trials that were sent again came to."""
        ends = Counter(after.outcome for _, after in self.changes)
        text = f"Stored as {self.run.name}."
        if self.changes or not self.added:
            text += (
                f" Of {count(len(self.changes), 'trial')} sent again: {ends['pass']:,} pass, "
                f"{ends['fail']:,} fail, {ends['inconclusive']:,} inconclusive."
            )
        if waiting := len(self.left_to_harness.get(CALLED_A_TOOL, ())):
            text += f" In {count(waiting, 'case')} the model called a tool, and may yet fail."
        if self.added:
            text += f" It gains {count(self.added, 'trial')} that the partial run lacked."
        return text

    @property
    def caveats(self) -> Iterator[str]:
        """The warnings, and why a gate may refuse the new run."""
        yield from self.warnings
        counts = self.run.manifest.second_chances or {}
        if chosen := counts.get("pass", 0) + counts.get("fail", 0):
            yield (
                f"No gate accepts {self.run.name}: {count(chosen, 'chosen trial')} with an outcome "
                f"got a second chance, of which {counts.get('fail', 0):,} had failed."
            )
        if marked := counts.get("marked"):
            yield (
                f"A gate accepts {self.run.name} only with accept_overrides in its policy: it "
                f"replaces {count(marked, 'failing trial')} that a person had marked."
            )

    def as_json(self) -> dict[str, Any]:
        """What `gatelens rerun --json` adds to the new run's entry."""
        sides = [{"before": old.as_json(), "after": new.as_json()} for old, new in self.changes]
        return {"changes": sides, "left_to_harness": self.left_to_harness}


def rerun(
    store: Store,
    plan: RerunPlan,
    name: str | None = None,
    concurrency: int | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Rerun:
    """Carry out a plan. After a kill, a cancel or a fault, the same plan takes up the rest."""
    work = _Work(store, plan, concurrency, progress or silent, cancel or threading.Event())
    try:
        work.generate()
        work.judge()
        rejudging_id = work.judge_carried()
        scoring = work.scoring(rejudging_id)
        require_unmoved(plan.judge.resolve(progress), plan.identity)
    except JudgeRefusedError as error:
        work.forget_verdicts()
        raise JudgeRefusedError(f"{error}\nNo run was stored; the replies are kept.") from None
    except ServerError as error:
        kept = "\nThe replies so far are kept; the same command takes up the rest."
        raise ServerError(f"{error}{kept if work.answered else ''}") from None
    parent = plan.run
    parsed = ParsedRun(
        _manifest(plan),
        work.trials(rejudging_id, as_scoring=scoring is not None),
        passes={_SCORING: scoring} if scoring else {},
        launch=parent.observed.get("launch"),
        notes=list(plan.warnings),
        remarks=[_remark(plan)],
        lost=list(parent.lost),
        blind_spots=list(parent.blind_spots) if plan.carried else [],
        parent=parent.name,
    )
    free = runs.free_name(store, [one_line((name or "").strip()) or f"{parent.name}-rerun"])
    run = store_run(store, parsed, name=free, source=f"re-run of {parent.name}")
    plan.drafts(store).clear(list(plan.to_send))
    pairs = partners(store, parent, run, plan.to_send)
    before, after = trial_lines(store, parent, pairs), trial_lines(store, run, pairs.values())
    return Rerun(run, list(zip(before, after, strict=True)), work.left_to_harness())


class _Work:
    def __init__(
        self,
        store: Store,
        plan: RerunPlan,
        concurrency: int | None,
        progress: Progress,
        cancel: threading.Event,
    ) -> None:
        self.store, self.plan, self.drafts = store, plan, plan.drafts(store)
        self.concurrency, self.progress, self.cancel = concurrency, progress, cancel
        self.answered = 0
        self.judged_by = digest(plan.identity.model_dump(exclude={"tag"}))
        self.called_tools: list[str] = []

    def _save(self, trial_id: int, draft: Draft) -> None:
        self.drafts.put(trial_id, draft.model_dump_json(exclude_defaults=True))

    def _each(self, trial_ids: Iterable[int]) -> Iterator[tuple[int, Draft]]:
        return self.plan.each_draft(self.store, trial_ids)

    def _stop_if_cancelled(self) -> None:
        if self.cancel.is_set():
            raise CancelledError("The re-run was cancelled. The replies so far are kept.")

    def generate(self) -> None:
        """One round for each turn of the longest conversation."""
        plan = self.plan
        waiting = list(plan.to_send)

        def jobs(ids: list[int]) -> Iterator[tuple[tuple[int, Draft, int | None], Request]]:
            for trial_id, draft in self._each(ids):
                if draft.ahead:
                    settings = plan.settings_for(draft)
                    cap = with_defaults(plan.target, settings).get("max_tokens")
                    request = Request(draft.trial.messages, settings, draft.trial.tools)
                    yield (trial_id, draft, cap), request

        def keep(job: tuple[int, Draft, int | None], answer: Answer) -> None:
            trial_id, draft, cap = job
            draft.take(answer, cap, plan.habits)
            self._save(trial_id, draft)
            if draft.ahead and not draft.trial.error:
                waiting.append(trial_id)
            self.answered += 1
            self.progress("Asking the model", self.answered, plan.calls)

        while waiting:
            ids, waiting[:] = list(waiting), []
            ask_all(plan.target, jobs(ids), keep, self.concurrency, self.cancel)
            self._stop_if_cancelled()

    def judge(self) -> None:
        in_flight: dict[int, Draft] = {}
        names: set[str] = set()
        done = 0

        def trials() -> Iterator[tuple[int, Trial]]:
            for trial_id, draft in self._each(self.plan.to_send):
                failed = draft.verdict and (draft.verdict.problem or "").startswith(CALL_FAILED)
                if (draft.judged_by != self.judged_by or failed) and _is_whole(draft.trial):
                    in_flight[trial_id] = draft
                    yield trial_id, draft.trial

        def keep(trial_id: int, verdict: Verdict, served: str | None) -> None:
            nonlocal done
            draft = in_flight.pop(trial_id)
            draft.verdict, draft.judged_by, draft.served = verdict, self.judged_by, served
            self._save(trial_id, draft)
            done += 1
            self.progress("Judging the new replies", done, len(self.plan.to_send))
            names.update(filter(None, [served]))
            if len(names) > 1:
                both = one_line(listed(sorted(names)))
                raise JudgeRefusedError(f"The judge moved: its server answered as {both}.")

        self.plan.judge.score(trials(), keep, self.concurrency, self.cancel)
        self._stop_if_cancelled()

    def judge_carried(self) -> int | None:
        if self.plan.rejudge is None:
            return None
        plans = [self.plan.rejudge]
        outcome = execute(self.store, plans, self.concurrency, self.progress, self.cancel)[0]
        self._stop_if_cancelled()
        return outcome.rejudging_id

    def scoring(self, rejudging_id: int | None) -> Rejudging | None:
        """For a judge with no weights hash, the record by which its verdicts are found again."""
        plan = self.plan
        if plan.identity.strength == "hash":
            return None
        names = {draft.served for _, draft in self._each(plan.to_send)}
        if rejudging_id is not None:
            names.add(rejudgings.get_rejudging(self.store, rejudging_id).record.served)
        served = sorted(filter(None, names))
        if len(served) > 1:
            raise JudgeRefusedError(
                f"The judge moved: its server answered as {one_line(listed(served))}. "
                f"Score {plan.run.name} afresh with `gatelens rejudge`, then run this again."
            )
        name = next(iter(served), None)
        return Rejudging(
            judge=plan.identity.answered_as(name),
            state="done",
            started_at=plan.reused.started_at if plan.reused else now(),
            finished_at=now(),
            author=edits.current_author(),
            served=name,
        )

    def forget_verdicts(self) -> None:
        with self.store.write():
            for trial_id, draft in self._each(self.plan.to_send):
                draft.verdict = draft.judged_by = draft.served = None
                self._save(trial_id, draft)

    def trials(self, rejudging_id: int | None, *, as_scoring: bool) -> Iterator[Trial]:
        """The new run's trials, in the parent's order."""
        store, run = self.store, self.plan.run
        said = edits.edits_by_trial(store, run.span)
        sent = set(self.plan.to_send)
        for trial_id, trial in scored_trials(store, run, sorted([*sent, *self.plan.carried])):
            if trial_id in sent:
                draft = next(self._each([trial_id]))[1]
                trial = draft.trial
                verdict = draft.verdict if draft.judged_by == self.judged_by else None
                _set_verdict(trial, verdict)
                if trial.awaits_tools and trial.verdict is None:
                    self.called_tools.append(trial.case)
            else:
                flag_as_copy(trial)
                trial.edits = said.get(trial_id)
                verdict = None
                if rejudging_id is not None:
                    verdict = rejudgings.verdicts_of(store, rejudging_id, [trial_id]).get(trial_id)
                    _set_verdict(trial, verdict)
            if as_scoring and verdict:
                trial.rejudged = {_SCORING: verdict}
            yield with_own_cap(trial, run)

    def left_to_harness(self) -> dict[str, list[str]]:
        found = dict(self.plan.unreplayable)
        if self.called_tools:
            cases = [*found.get(CALLED_A_TOOL, ()), *self.called_tools]
            found[CALLED_A_TOOL] = list(dict.fromkeys(cases))
        return found


def _is_whole(trial: Trial) -> bool:
    """Whether a judge may see a new trial, by the rules that its import will apply."""
    [staged] = stage([trial], RunSigns())
    cut = any(turn.said_cut and turn.own_cap != 1 for turn in staged.turns)
    blocked = Label(staged.row.label).reply is Reply.FILTER
    return not (cut or blocked or staged.row.errored) and all(map(ended_well, trial.turns))


def _set_verdict(trial: Trial, verdict: Verdict | None) -> None:
    trial.verdict = verdict.verdict if verdict else None
    said = dict.fromkeys([verdict.problem, verdict.rationale] if verdict else [])
    trial.rationale = "\n".join(filter(None, said)) or None
    trial.counted = trial.judge_calls = trial.judge_input = None


def _manifest(plan: RerunPlan) -> Manifest:
    facts: dict[str, Any] = plan.run.manifest.as_dict()
    for stale in ("reported", "declared"):
        facts.pop(stale, None)
    facts["created"] = now()
    facts["judge"] = plan.identity.model_dump(exclude_none=True)
    # A trial without a verdict is never counted as an outcome here, whatever the harness did.
    facts["scoring"] = facts.get("scoring", {}) | {"errors": "drop"}
    if not plan.to_send:
        return Manifest.model_validate(facts)
    mixed = [*facts.pop("mixed_sampling", ()), *plan.changed_sampling]
    if plan.carried and mixed:
        facts["mixed_sampling"] = sorted(set(mixed))
    if plan.changes_model:
        facts["model"] = {"name": plan.target.model}
    overrides = dict(plan.overrides)
    if plan.run.manifest.cap is None:
        # Old turns with no known cap would be held to the new one. New turns carry their own.
        overrides.pop("max_tokens", None)
    if overrides:
        facts["decoding"] = facts.get("decoding", {}) | overrides
    if len(plan.to_send) + len(plan.carried) < plan.run.trials:
        facts.get("dataset", {}).pop("cases", None)
    return Manifest.model_validate(facts)


def _remark(plan: RerunPlan) -> str:
    note = (
        f"{count(len(plan.to_send), 'trial')} of {plan.run.name} sent again to {plan.target.model}"
    )
    if plan.carried:
        note += f"; {len(plan.carried):,} carried over, which are no new samples"
    return f"{note}."
