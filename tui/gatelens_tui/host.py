"""What every pane and screen may ask of the app."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from textual.dom import DOMNode
from textual.signal import Signal

from gatelens.analysis.browsing import Hint, Known
from gatelens.analysis.gate import GateResult
from gatelens.errors import CancelledError, GatelensError, UsageError, cause_of
from gatelens.store import CommonJudge, Run, Store
from gatelens.store.runs import revision
from gatelens.text import visible
from gatelens_tui.render.keys import in_keys
from gatelens_tui.type_ahead import TypeAhead
from gatelens_tui.workspace import Trials, Workspace

if TYPE_CHECKING:
    from gatelens.workflows.suite import Suite

_PAINT_SECONDS = 0.03
Result = TypeVar("Result")


@dataclass
class Job:
    """Long work, which the status line shows and `x` cancels."""

    stage: str
    done: int = 0
    total: int = 0
    cancel: threading.Event = field(default_factory=threading.Event)

    def progress(self, stage: str, done: int, total: int) -> None:
        """A `Progress`, safe to call from any thread."""
        self.stage, self.done, self.total = stage, done, total

    def progress_or_stop(self, stage: str, done: int, total: int) -> None:
        """The same for work that takes no `cancel`, and is stopped by an error."""
        if self.cancel.is_set():
            raise CancelledError(f"{stage} was stopped. Nothing was half written.")
        self.progress(stage, done, total)


@dataclass(frozen=True)
class Standing:
    """The header's figures, as of one `AppBase.version`."""

    version: int
    rates: dict[Run, float | None]
    decision: GateResult | None
    corrected: dict[Run, str] = field(default_factory=dict)
    """The runs whose rate is no longer the logged one, each with the word for why."""
    in_doubt: bool = False
    """Whether nothing says that a high score is a pass, which the rates take it to be."""


def problem(error: Exception) -> tuple[str, str]:
    """The title and the words in which an error is shown."""
    if isinstance(error, GatelensError):
        return error.title, in_keys(error.message)
    if isinstance(error, OSError):
        return "Cannot go on", f"{error.filename or 'A file'}: {cause_of(error)}"
    return "This is a bug in gatelens", f"{type(error).__name__}: {error}"


class AppBase(TypeAhead):
    """The investigation, the signal that it changed, and work off the screen's thread."""

    def __init__(self, store: Store, investigation: Workspace | None = None) -> None:
        super().__init__()
        self.store = store
        self.opened = investigation
        self.version = 0
        """Goes up with every change to the investigation or to its trials."""
        self.changed = Signal[None](self, "changed")
        self.standing: Standing | None = None
        """What the header last worked out, which the next screen's header starts from."""
        self.searched: tuple[tuple[Run, ...], Known] = (), Known()
        """The runs last searched, and what was found there, which lists highlight."""
        self._revisions = self._read_revisions()
        self.working = 0
        """How many threads are reading or writing for the screen."""
        self.grown: set[str] = set()
        """The names of the runs whose logs have grown while the app was open."""
        self.job: Job | None = None
        self.job_changed = Signal[None](self, "job changed")

    @property
    def investigation(self) -> Workspace:
        """The runs under study."""
        if self.opened is None:
            raise UsageError("Open a run first.")
        return self.opened

    @property
    def known(self) -> Known:
        """What has been found in the open runs, once they have been searched."""
        runs, found = self.searched
        return found if runs == self.investigation.runs else Known()

    def change(self, **fields: Any) -> None:
        """Replace fields of the investigation, or none after a write, and redraw every figure."""
        if fields:
            self.opened = replace(self.investigation, **fields)
        self.version += 1
        self._revisions = self._read_revisions()
        self.changed.publish(None)

    def follow_store(self) -> None:
        """Catch up with what another program has stored, such as a colleague's marks."""
        if self._revisions == self._read_revisions():
            return
        with suppress(GatelensError):  # Of a run that was removed, each pane says so itself.
            self.opened = self.investigation.reloaded()
        self.change()

    def _read_revisions(self) -> list[int] | None:
        try:
            return [revision(self.store, run) for run in (self.opened.runs if self.opened else ())]
        except GatelensError:
            return None

    def tell(self, message: str, title: str = "") -> None:
        """Say something in a toast, in place of the earlier ones. The words may be hostile."""
        self.clear_notifications()
        self.notify(visible(message), title=visible(title), markup=False)

    def complain(self, error: Exception, title: str = "") -> None:
        """Show an error in a toast, in place of the earlier ones."""
        own_title, words = problem(error)
        title = title or own_title
        self.clear_notifications()
        self.notify(visible(words), title=title, severity="error", timeout=12, markup=False)

    def in_background(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object],
        failed: Callable[[Exception], object] | None = None,
        owner: DOMNode | None = None,
        *,
        once_drawn: bool = False,
    ) -> None:
        """Do `work` in a thread, then call `then` or `failed` here, unless `owner` has gone.

        With `once_drawn` it leaves time for a paint first, which a busy thread would slow.
        """

        async def wait() -> None:
            if once_drawn:
                await asyncio.sleep(_PAINT_SECONDS)
            try:
                result = await self._in_thread(work)
            except Exception as error:
                (failed or self.complain)(error)
            else:
                then(result)

        (owner or self).run_worker(wait)  # type: ignore[arg-type]

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        self.working += 1
        try:
            return await asyncio.to_thread(work)
        finally:
            self.working -= 1

    def ask_after(self, work: Callable[[], Result], ask: Callable[[Result], object]) -> None:
        """Read what a dialog needs in a thread. Keys typed meanwhile wait for the dialog."""
        held = ExitStack()
        held.enter_context(self.keys_held())

        def end(report: Callable[[Any], object], result: object) -> None:
            with held:
                report(result)

        self.in_background(work, partial(end, ask), partial(end, self.complain))

    def start_job(
        self, stage: str, work: Callable[[Job], Result], then: Callable[[Result], object]
    ) -> None:
        """Do long work with progress and cancel. Every figure is redrawn when it ends."""
        if self.job:
            self.complain(UsageError("Other work is still running. Wait, or cancel it with x."))
            return
        job = self.job = Job(stage)

        def end(report: Callable[[Any], object], result: object) -> None:
            self.job = None
            self.job_changed.publish(None)
            report(result)
            self.change()

        self.job_changed.publish(None)
        self.in_background(
            lambda: work(job), lambda result: end(then, result), lambda e: end(self.complain, e)
        )

    def investigate(self, investigation: Workspace) -> None:
        """Open the tabs on other runs."""
        raise NotImplementedError

    def open_night(self, pair: Workspace) -> None:
        """Show a run of a trend against the one before, with a way back to the trend."""
        raise NotImplementedError

    def open_suite(self, suite: "Suite", judge_files: tuple[Path, ...] = ()) -> None:
        """Show a row for each task of a suite."""
        raise NotImplementedError

    def action_runs(self) -> None:
        """Offer other runs to open."""
        raise NotImplementedError

    def open_trials(
        self,
        title: str,
        trials: Trials | Callable[[], Trials],
        judge: CommonJudge | None = None,
        highlight: Hint | None = None,
    ) -> None:
        """List these trials on a screen of their own. A function is called in a thread."""
        raise NotImplementedError


class Hosted(DOMNode):
    """Gives a widget or screen typed access to the app. List it after the widget's own base."""

    @property
    def host(self) -> AppBase:
        """The app."""
        assert isinstance(self.app, AppBase)
        return self.app

    @property
    def now(self) -> Workspace:
        """The investigation as it stands."""
        return self.host.investigation
