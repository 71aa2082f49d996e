"""The suite's screen: its header, its keys, and the way to a task's pair and back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from gatelens.analysis.suite_tasks import Task
from gatelens.store import Run
from gatelens.text import count
from gatelens.workflows.suite import Suite
from gatelens.workflows.suite_growth import grown
from gatelens_tui.features.suite.pane import SuitePane
from gatelens_tui.render.columns import told_apart
from gatelens_tui.render.document import TONES
from gatelens_tui.shell.frame import Frame, PaneScreen
from gatelens_tui.shell.header import Header
from gatelens_tui.widgets.bars import clickable
from gatelens_tui.workspace import Settings, Workspace

if TYPE_CHECKING:
    from gatelens.judging import Judge


class SuiteHeader(Header):
    """The two folders, and the decision on the whole suite."""

    def __init__(self, pane: SuitePane) -> None:
        super().__init__()
        self._pane = pane

    def freshen(self) -> None:
        self.redraw()

    def _line(self, width: int) -> Iterator[Text]:
        suite, account = self._pane.suite, self._pane.rows and self._pane.rows.account
        word = Text("…" if suite.policy.has_limit else "no limit", "dim")
        if account and account.gate:
            decision = account.gate.whole.decision
            word = Text(decision.upper(), f"bold {TONES[decision]}")
        gate = clickable(Text.assemble(" gate: ", word), "app.simulate_key('g')")
        tasks = f" ({count(len(suite.tasks), 'task')})"
        room = (width - len("gatelens    → " + tasks + " gate: UNDEFINED")) // len(suite.names)
        names = Text(" → ").join(
            Text(name, "bold") for name in told_apart(suite.names, max(room, 4))
        )
        line = Text.assemble(("gatelens", "bold blue"), "   ", names, tasks)
        line.truncate(max(width - gate.cell_len, 1), overflow="ellipsis", pad=True)
        yield line + gate


class SuiteScreen(Frame):
    """While it is in view no pair is open, so its keys stand in for the app's."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "rejudge", "re-judge", tooltip="Put every task under one judge"),
        Binding("v", "verdicts", "score", tooltip="Choose the score or the judge for every task"),
        Binding("e", "export", "export", tooltip="Write one report on the suite"),
        Binding("g", "gate", "gate", tooltip="See the gate's reasons, and set its limits"),
        Binding("escape", "app.incidents", "incidents", show=False),
    ]
    pane: SuitePane

    def __init__(
        self, suite: Suite, judge_files: tuple[Path, ...] = (), judge: "Judge | None" = None
    ) -> None:
        """Every task is brought under `judge` at the start."""
        super().__init__(SuitePane(suite, judge_files))
        self.header = SuiteHeader(self.pane)
        self._judge = judge
        self._entered: Task | None = None

    def on_mount(self) -> None:
        self.title_line.show(lambda width: [Text("─" * width, "dim")])
        if self._judge:
            from gatelens_tui.features.suite import actions

            self.call_after_refresh(actions.rejudge_with, self.pane, self._judge)

    def logs_grew(self, runs: Sequence[Run]) -> None:
        if (suite := grown(self.pane.suite, runs)) is not self.pane.suite:
            self.pane.suite = suite
            self._entered = self._entered if self._entered in suite.opened else None
            self.host.change()

    def on_suite_pane_opened(self, event: SuitePane.Opened) -> None:
        task, suite = event.task, self.pane.suite
        if not self.is_active:
            return
        settings = Settings(policy=suite.policy, judge_files=self.pane.judge_files)
        if task in suite.opened:
            self._entered, own = task, suite.investigation(task)
            self.host.investigate(Workspace(**vars(own), judge_files=self.pane.judge_files))
        elif task.baseline:
            alone = Workspace(suite.store, task.baseline, in_suite=True, **settings)
            self.host.investigate(replace(alone, lacks_candidate=True))
            self.host.tell(f"The candidate lacks {task.label}. This is the baseline's run alone.")

    def on_screen_resume(self) -> None:
        if not self.is_active or (now := self.host.opened) is None:
            return
        entered, self._entered, self.host.opened = self._entered, None, None
        self.pane.judge_files = now.judge_files
        self.pane.use(self.pane.suite.with_task(entered, now) if entered else self.pane.suite)
        self.refresh_bindings()

    def action_rejudge(self) -> None:
        from gatelens_tui.features.suite import actions

        actions.rejudge(self.pane)

    def action_verdicts(self) -> None:
        from gatelens_tui.features.suite import actions

        actions.choose_verdicts(self.pane)

    def action_export(self) -> None:
        from gatelens_tui.features.suite import actions

        actions.export(self.pane)

    def action_gate(self) -> None:
        from gatelens_tui.features.suite.gate import SuiteGatePane

        screen = PaneScreen(SuiteGatePane(self.pane))
        screen.header = SuiteHeader(self.pane)
        self.app.push_screen(screen)
