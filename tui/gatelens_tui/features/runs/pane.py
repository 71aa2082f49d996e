"""Choosing a baseline and a candidate, and adding a log."""

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from gatelens.analysis.run_list import ORDERS, RunFilter, day_of, in_order
from gatelens.errors import BadFileError, UsageError
from gatelens.store import Run, runs
from gatelens.text import count, listed, percent
from gatelens_tui.host import Job
from gatelens_tui.render.columns import Column, headings, joined, told_apart
from gatelens_tui.render.safe import cell
from gatelens_tui.shell.pane import PagePane
from gatelens_tui.widgets.dialog import Answer, Dialog, Field
from gatelens_tui.widgets.page import Entries, Entry, heading
from gatelens_tui.widgets.typed_line import PathSuggester
from gatelens_tui.workspace import Settings, Workspace

if TYPE_CHECKING:
    from gatelens.ingest import Imported

_EMPTY = (
    "Press i to add a log, or a folder of them. The format is found from the content: Inspect, "
    "promptfoo, a gatelens run file and others.\n\n"
    "From a shell, `gatelens open BASELINE CANDIDATE` opens two logs at once, and `gatelens demo` "
    "has synthetic incidents to learn on."
)
_ROLE = len("baseline ")


def _columns(found: list[Run], width: int) -> list[Column]:
    """The name gets the room that it needs first, and the last columns go where none is left."""
    name = max(min(max(len(run.name) for run in found), width - 48), 12)
    most = max((width - name - 33) // 2, 7)
    task = min(max(len("task"), *(len(run.task) for run in found)), most)
    model = min(max(len("model"), *(len(run.manifest.model.name or "") for run in found)), most)
    columns = [
        *(Column("", _ROLE), Column("run", name), Column("reported", 8, right=True)),
        *(Column("date", 10), Column("task", task), Column("model", model)),
    ]
    if sum(column.width + 2 for column in columns) + 20 <= width:
        columns += [Column("trials", 9, right=True), Column("format", 0)]
    return columns


class RunsPane(PagePane[list[Run]]):
    """The store's runs, newest first. It reads no trial, so it opens at once on any store."""

    TITLE = "Runs"
    FOLLOWS_LOGS = LISTS_RUNS = True
    is_about_open_runs = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space,b", "baseline", "baseline", tooltip="Make the run the baseline, or no longer"
        ),
        Binding("f", "filter", "filter", tooltip="Filter the runs by task, model and date"),
        Binding("s", "sort", "sort", tooltip="Sort the runs by date, task, model or name"),
        Binding("T", "app.trend", "trend", tooltip="Plot the stored runs over time"),
        Binding("i", "import", "add a log", tooltip="Add a log, or a folder of them"),
    ]

    def __init__(
        self, settings: Settings, baseline: Run | None = None, among: Collection[int] = ()
    ) -> None:
        """With ids in `among`, only those runs are listed, until the user filters or adds a log."""
        super().__init__()
        self._among = set(among)
        self._settings, self._baseline = settings, baseline
        self._runs: list[Run] = []
        self._only, self._order = RunFilter(), ORDERS[0]

    def compute(self) -> list[Run]:
        return runs.all_runs(self.host.store)

    def show(self, found: list[Run]) -> None:
        self._runs = found
        super().show(found)

    def draw(self, found: list[Run], width: int) -> Entries:
        if not found:
            yield from (*heading("There is no run here yet"), "", _EMPTY)
            return
        base = self._baseline
        yield cell(
            f"Enter compares a run with {base.name}. Space changes the baseline."
            if base
            else "Space chooses the baseline, then enter opens the candidate. Or just enter, for "
            "one run's health check."
        )
        shown = [run for run in self._sorted(found) if self._only.matches(run)]
        some = f"{len(shown):,} of " if self._only != RunFilter() else ""
        said = f"{some}{count(len(found), 'run')}, by {self._order}"
        of_file = [run for run in shown if run.id in self._among]
        if 0 < len(of_file) < len(found):
            said = f"The file's {len(of_file):,} of {said}. Press f for the others."
            shown = found = of_file
        yield cell(said, style="dim")
        columns = _columns(found, width)
        yield headings(columns, width)
        names = told_apart([run.name for run in shown], columns[1].width)
        for run, name in zip(shown, names, strict=True):
            rate, own = run.manifest.reported.failure_rate, run.manifest
            cells = (
                Text("baseline" if run == base else "", "bold blue"),
                Text(name),
                cell(None if rate is None else percent(rate)),
                cell(day_of(run), style="dim"),
                cell(run.task, style="dim"),
                cell(own.model.name, style="dim"),
                cell(f"{run.trials:,}", style="dim"),
                cell(run.format, style="dim"),
            )
            yield Entry(joined(columns, cells, width), partial(self._open, run), title=run.name)

    def _sorted(self, found: list[Run]) -> list[Run]:
        """The newest come first, also within a task or a model."""
        return in_order(found, self._order, newest_first=True)

    def action_sort(self) -> None:
        self._order = ORDERS[(ORDERS.index(self._order) + 1) % len(ORDERS)]
        self.show(self._runs)

    def action_filter(self) -> None:
        def accept(answer: Answer) -> None:
            self._only, self._among = RunFilter(*answer.values), set()
            self.show(self._runs)

        fields = [
            Field("Task", self._only.task, "part of its name, or a pattern with *"),
            Field("Model", self._only.model),
            Field("Since", self._only.since, "as 2026-11-19 or 2026-11"),
            Field("Until", self._only.until),
        ]
        self.app.push_screen(Dialog("Filter the runs", "filter", accept, fields=fields))

    def _open(self, run: Run) -> None:
        baseline = None if self._baseline == run else self._baseline
        now = self.host.opened
        if now is None or (now.baseline, now.candidate) != (baseline, run):
            settings = now.settings if now else self._settings
            now = Workspace(self.host.store, run, baseline, **settings)
        self.host.investigate(now)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("baseline", "filter", "sort") or bool(self._runs)

    def action_baseline(self) -> None:
        for run in self._runs:
            if self.page.entry and run.name == self.page.entry.title:
                self._baseline = None if run == self._baseline else run
                self.show(self._runs)

    def action_import(self) -> None:
        def accept(answer: Answer) -> None:
            # A file dragged into a terminal arrives in quotes.
            typed = answer.values[0].strip("'\"")
            if not typed:
                raise UsageError("Type the path of a log or a folder.")
            self.host.start_job("Importing", partial(self._import, typed), self._imported)

        field = Field("A log, or a folder of logs", "", "→ completes a path", PathSuggester())
        self.app.push_screen(Dialog("Add a log", "import", accept, fields=[field]))

    def _import(self, typed: str, job: Job) -> "list[Imported | BadFileError]":
        from gatelens.ingest import import_paths

        return list(import_paths(self.host.store, [typed], progress=job.progress_or_stop))

    def _imported(self, results: "list[Imported | BadFileError]") -> None:
        self._among = set()
        bad = [result for result in results if isinstance(result, BadFileError)]
        said = [str(error) for error in bad[:3]]
        if good := [result for result in results if not isinstance(result, BadFileError)]:
            names = [item.run.name + " (already stored)" * (not item.new) for item in good[:4]]
            more = [f"{len(good) - 4:,} more"] * (len(good) > 4)
            unread = f" {count(len(bad), 'file')} could not be read." * bool(bad)
            lost = " Part of it is missing: see Why." * any(item.run.lost for item in good)
            said.insert(0, f"Added {listed(names + more)}.{unread}{lost}")
        if bad:
            self.host.complain(UsageError("\n\n".join(said)), bad[0].title)
        elif said:
            self.host.tell(said[0])
