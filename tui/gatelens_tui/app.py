"""The app: which key does what, and which screen opens first."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from gatelens.analysis.browsing import Hint
from gatelens.store import CommonJudge, Store
from gatelens_tui import theme
from gatelens_tui.features.help.pane import HelpPane, keys_of
from gatelens_tui.features.review import marking
from gatelens_tui.features.runs.following import Follower
from gatelens_tui.host import AppBase
from gatelens_tui.main_screen import TABS, MainScreen
from gatelens_tui.night_screen import NightScreen
from gatelens_tui.shell.frame import Frame, PaneScreen
from gatelens_tui.shell.pane import Pane
from gatelens_tui.workspace import Choice, Settings, Trials, Workspace

# Most panes and actions outside the tabs load when they are used, to keep the first screen quick.
if TYPE_CHECKING:
    from gatelens.judging import Judge
    from gatelens.workflows.suite import Suite
    from gatelens.workflows.trend import Histories

_WITHOUT_RUNS = (
    *("help", "quit", "cancel", "switch_theme", "trend"),
    *("command_palette", "help_quit", "simulate_key", "focus_next", "focus_previous"),
)
"""The actions, ours and Textual's, that make sense before a run is opened."""
_MOVES = ("step", "leap", "edge")
"""Actions that only move the cursor, which nobody looks for in the command palette."""


class Gatelens(AppBase):
    """Wiring only: the features draw and ask, and the library does the work."""

    TITLE = "gatelens"
    CSS = """
    ToastRack { margin-bottom: 2; }
    Toast { padding: 0 1; width: 64; max-width: 90%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(n + 1), f"tab({n})", tab, show=False, tooltip=f"Show {tab}")
            for n, tab in enumerate(TABS)
        ),
        Binding("m", "mark", "mark", show=False, tooltip="Mark turns inconclusive"),
        Binding("r", "rejudge", "re-judge", tooltip="Re-judge a selection, a run or both runs"),
        Binding("u", "undo", "undo", tooltip="Take back your latest edit"),
        Binding("/", "search", "search", tooltip="Search the transcripts"),
        Binding("e", "export", "export", tooltip="Write a report, or export a run"),
        Binding("g", "gate", "gate", tooltip="See the gate's reasons, and set its limits"),
        Binding("o", "incidents", "incidents", tooltip="Go back to the demo's incidents"),
        Binding("o", "runs", "runs", tooltip="Open other runs"),
        Binding("T", "trend", "trend", show=False, tooltip="Plot the stored runs over time"),
        Binding("M", "unmark", "unmark", show=False, tooltip="Lift marks"),
        Binding("R", "rerun", "re-run", show=False, tooltip="Send trials to the model again"),
        Binding("P", "repin", "replace judge", show=False, tooltip="Replace a run's judge"),
        Binding("A", "audit", "audit", show=False, tooltip="Give your own verdicts on a sample"),
        Binding("J", "new_judge", "new judge", show=False, tooltip="Set up a judge file"),
        Binding("L", "relabel", "label", show=False, tooltip="Correct the label of replies"),
        Binding("H", "history", "history", show=False, tooltip="See who marked or judged what"),
        Binding("v", "verdicts", "verdicts", show=False, tooltip="Choose the score or the judge"),
        Binding("x", "cancel", "cancel", show=False, tooltip="Cancel the work in progress"),
        Binding("t", "switch_theme", "theme", show=False, tooltip="Switch between dark and light"),
        Binding("question_mark", "help", "help", tooltip="Explain this line, and list the keys"),
        Binding("q", "quit", "quit", tooltip="Quit"),
        Binding("ctrl+c,ctrl+q", "quit", "quit", show=False, priority=True),
    ]

    def __init__(
        self,
        store: Store,
        investigation: Workspace | None = None,
        settings: Settings | None = None,
        demo: Path | None = None,
        judge: "Judge | None" = None,
        folders: Sequence[str] = (),
        suite: "Suite | None" = None,
        histories: "Histories | None" = None,
        among: Collection[int] = (),
    ) -> None:
        """`settings` is for runs that are chosen in the app, and `demo` a folder to write into.

        The runs of `investigation` or of `suite` are brought under `judge` at the start.
        Logs that appear in `folders` are taken in. The list of runs starts with the ids `among`.
        """
        super().__init__(store, investigation)
        self._settings, self._demo, self._judge = settings or Settings(), demo, judge
        self._suite, self._histories, self._among = suite, histories, among
        self.follower = Follower(self, folders)
        self.ansi_theme_dark, self.ansi_theme_light = theme.DARK_COLOURS, theme.LIGHT_COLOURS
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        self.theme = theme.for_terminal().name

    def on_mount(self) -> None:
        self.set_interval(2, self.follower.poll)
        if self.opened:
            self.push_screen(MainScreen())
            if self._judge:
                from gatelens_tui.features.judge import rejudging

                self.call_after_refresh(rejudging.rejudge_runs, self, self._judge)
        elif self._suite:
            self.open_suite(self._suite, self._settings.get("judge_files", ()), self._judge)
        elif self._histories:
            from gatelens_tui.features.trend.overview import show_trend

            show_trend(self, self._histories, self._settings)
        else:
            self.action_runs()

    def on_unmount(self) -> None:
        self.action_cancel()

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for key in keys_of(screen):
            if not key.binding.action.startswith(_MOVES):
                press = partial(self.simulate_key, key.binding.key)
                words, name = key.binding.tooltip, key.binding.description
                also = f"; {name}" * (name.lower() not in words.lower())
                yield SystemCommand(f"{words} ({key.keys}{also})", "", press)

    def action_command_palette(self) -> None:
        from gatelens_tui.widgets.palette import Palette

        if not isinstance(self.screen, Palette):
            self.push_screen(Palette(id="--command-palette"))

    def get_key_display(self, binding: Binding) -> str:
        names = {"enter": "enter", "pagedown": "PgDn", "pageup": "PgUp"}
        return names.get(binding.key) or super().get_key_display(binding)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("command_palette", "search") and self.screen.is_modal:
            return False
        pane = next((s.pane for s in reversed(self.screen_stack) if isinstance(s, Frame)), None)
        if action in ("incidents", "runs"):
            is_there = pane is not None and pane.LISTS_RUNS
            return not is_there and (action == "runs" or self._demo is not None)
        fits = action == "tab" or pane is None or pane.is_about_open_runs
        return (fits and self.opened is not None) or action in _WITHOUT_RUNS

    def investigate(self, investigation: Workspace) -> None:
        self.opened = investigation
        # A suite's screen is the lowest, and stays under its tasks.
        while len(self.screen_stack) > 1 + investigation.in_suite:
            self.pop_screen()
        self.change()
        self.push_screen(MainScreen())

    def open_night(self, pair: Workspace) -> None:
        screen, self.opened = NightScreen(self.opened), pair
        self.change()
        self.push_screen(screen)

    def open_suite(
        self, suite: "Suite", judge_files: tuple[Path, ...] = (), judge: "Judge | None" = None
    ) -> None:
        from gatelens_tui.features.suite.screen import SuiteScreen

        self.opened = None
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.push_screen(SuiteScreen(suite, judge_files, judge))

    def open_trials(
        self,
        title: str,
        trials: Trials | Callable[[], Trials],
        judge: CommonJudge | None = None,
        highlight: Hint | None = None,
    ) -> None:
        from gatelens_tui.features.trials.listing import TrialsPane

        self.push_screen(PaneScreen(TrialsPane(title, trials, judge, highlight)))

    @property
    def pane(self) -> Pane[Any]:
        """The pane in view, or under the dialog in view."""
        return next(s.pane for s in reversed(self.screen_stack) if isinstance(s, Frame))

    @property
    def is_filling(self) -> bool:
        return any(isinstance(s, Frame) and not s.pane.has_settled for s in self.screen_stack[-1:])

    @property
    def choices(self) -> list[Choice]:
        """What can be marked or re-judged where the user is."""
        return self.pane.choices()

    def _open_once(self, pane: Pane[Any]) -> None:
        if len(self.screen_stack) == 1 or type(self.pane) is not type(pane):
            self.push_screen(PaneScreen(pane))

    async def action_tab(self, number: int) -> None:
        for main in reversed(self.screen_stack):
            if isinstance(main, MainScreen):
                while not main.is_active:
                    self.pop_screen()
                return await main.show_tab(number)
        return None

    def action_runs(self) -> None:
        chosen = self._settings, self.opened.baseline if self.opened else None
        if self._demo:
            from gatelens_tui.features.runs.demo_pane import DemoPane

            self._open_once(DemoPane(self._demo, *chosen))
        else:
            from gatelens_tui.features.runs.pane import RunsPane

            self._open_once(RunsPane(*chosen, self._among))

    def action_incidents(self) -> None:
        self.action_runs()

    def action_trend(self) -> None:
        from gatelens_tui.features.trend.overview import show_stored_trend

        show_stored_trend(self, self._settings)

    def action_gate(self) -> None:
        from gatelens_tui.features.gate.pane import GatePane

        self._open_once(GatePane())

    def action_history(self) -> None:
        from gatelens_tui.features.review.history import HistoryPane

        self._open_once(HistoryPane())

    def action_help(self) -> None:
        self._open_once(HelpPane(self.screen))

    def action_mark(self) -> None:
        marking.mark(self, self.choices)

    def action_unmark(self) -> None:
        marking.unmark(self, self.choices)

    def action_undo(self) -> None:
        marking.undo(self)

    def action_rejudge(self) -> None:
        from gatelens_tui.features.judge import rejudging

        rejudging.rejudge(self, self.choices)

    async def action_search(self) -> None:
        from gatelens_tui.features.trials.search import SearchPane

        if not isinstance(self.pane, SearchPane):
            await self.push_screen(PaneScreen(SearchPane()))
        self.pane.take_focus()

    def action_export(self) -> None:
        from gatelens_tui.features.export import exporting

        exporting.export(self)

    def action_rerun(self) -> None:
        from gatelens_tui.features.rerun import rerunning

        rerunning.rerun(self, self.choices, self.pane.step)

    def action_repin(self) -> None:
        from gatelens_tui.features.judge import pinning

        pinning.repin(self)

    def action_audit(self) -> None:
        from gatelens_tui.features.judge.audit import start_audit

        start_audit(self)

    def action_new_judge(self) -> None:
        from gatelens_tui.features.judge import new_judge

        new_judge.new_judge(self)

    def action_relabel(self) -> None:
        from gatelens_tui.features.replies import labelling

        labelling.relabel(self, self.choices)

    def action_verdicts(self) -> None:
        from gatelens_tui.features.judge import verdicts

        verdicts.choose_verdicts(self)

    def action_cancel(self) -> None:
        if self.job:
            self.job.cancel.set()

    def action_switch_theme(self) -> None:
        self.theme = (theme.LIGHT if self.current_theme.dark else theme.DARK).name
