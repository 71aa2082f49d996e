"""The top line: the runs, their rates, and the gate's decision."""

from collections.abc import Iterator

from rich.text import Text

from gatelens.analysis.gate import GateResult
from gatelens.analysis.rates import rates_of
from gatelens.analysis.scores import polarity_in_doubt
from gatelens.store.verdicts import resolve
from gatelens.text import percent
from gatelens_tui.host import Standing
from gatelens_tui.render.columns import shared_ending, shortened, told_apart
from gatelens_tui.render.document import TONES
from gatelens_tui.widgets.bars import clickable
from gatelens_tui.widgets.caption import Caption
from gatelens_tui.workspace import Workspace

_NAME = Text.assemble(("gatelens", "bold blue"), "   ")
_AROUND_NAME = len(" (100.0%) →")


def _is_shown(decided: GateResult, now: Workspace) -> bool:
    """With no limit, a task says what its suite does, and a pair only that its runs differ."""
    differ = any(why.code.endswith(("_differ", "_differs")) for why in decided.reasons)
    return now.policy.has_limit or (differ and not now.in_suite)


class Header(Caption):
    """Never shows a decision that is older than the latest change."""

    DEFAULT_CSS = "Header { height: 1; background: $surface; }"
    _asked = -1

    def __init__(self, *, names_runs: bool = True) -> None:
        super().__init__()
        self._names_runs = names_runs

    def redraw(self) -> None:
        """Draw what is known now."""
        self.show(self._line)

    def freshen(self) -> None:
        """Work the figures out again, if the investigation has changed."""
        host, now, version = self.host, self.host.opened, self.host.version
        if now is None or version in (self._asked, host.standing and host.standing.version):
            return self.redraw()
        self._asked = version

        def read() -> Standing:
            counted = {run: rates_of(now.store, run) for run in now.runs}
            sides = {r: resolve(now.store, r) for r, c in counted.items() if c.rate != c.recorded}
            corrected = {
                run: "corrected" if side.overridden else "re-judged"
                for run, side in sides.items()
                if side.overridden or side.rejudging_id
            }
            rates = {run: found.rate for run, found in counted.items()}
            in_doubt = polarity_in_doubt(resolve(now.store, now.candidate))
            return Standing(version, rates, now.decision(advise=False), corrected, in_doubt)

        def done(found: Standing) -> None:
            if version == host.version:
                host.standing = found
            self.redraw()

        return host.in_background(read, done, owner=self, once_drawn=True)

    def _line(self, width: int) -> Iterator[Text]:
        now, standing = self.host.opened, self.host.standing
        if now is None or not self._names_runs:
            yield _NAME + Text("why did the gate move?", "dim")
            return
        word = Text("…", "dim")
        if standing and standing.version == self.host.version:
            word = Text("no limit", "dim")
            if (decided := standing.decision) and _is_shown(decided, now):
                word = Text(decided.decision.upper(), f"bold {TONES[decided.decision]}")
        gate = clickable(Text.assemble(" gate: ", word), "app.gate")
        room = width - len(" gate: UNDEFINED") - _AROUND_NAME * len(now.runs)
        notes = {
            run: f", {run.trials:,} so far" if run.may_grow and run.name in self.host.grown else ""
            for run in now.runs
        }
        corrected = standing.corrected if standing else {}
        for run in notes.keys() & corrected:
            notes[run] = f" {corrected[run]}{notes[run]}"
        if now.lacks_candidate:
            notes[now.candidate] += ", baseline only"
        if standing and standing.in_doubt and now.candidate in notes:
            notes[now.candidate] += " fail if high is good"
        room -= sum(map(len, notes.values()))
        task, whole = shared_ending([run.name for run in now.runs])
        task = f"{shortened(task, max(room // 2, room - sum(map(len, whole)) - 2))}: " * bool(task)
        room -= len(task)
        spare = room - sum(map(len, whole))
        lead = _NAME if spare >= _NAME.cell_len else Text()
        names = []
        each = room - sum(min(len(name), room // 2) for name in sorted(whole, key=len)[:-1])
        for run, name in zip(now.runs, told_apart(whole, max(each, 4)), strict=True):
            known = standing and run in standing.rates
            rate = f" ({percent(standing.rates[run])}{notes[run]})" if standing and known else ""
            names.append(Text.assemble((name, "bold"), rate))
        runs = lead + Text(task, "bold") + clickable(Text(" → ").join(names), "app.runs")
        runs.truncate(max(width - gate.cell_len, 1), overflow="ellipsis", pad=True)
        yield runs + gate
