"""Token lines, and the three figures that stand above them."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from gatelens.analysis.rates import Rates
from gatelens.model import verdict_word
from gatelens.present.labels import REASONS
from gatelens.store.lines import Line
from gatelens.text import count, one_line, percent
from gatelens_tui.render.safe import cell

_ROW = "{:>3} {:>7} {:>6} {:>6} {:>6}  {:<14} {:<8} {:<8} "


def share_word(share: float | None) -> str | None:
    """`pass`, `fail`, or `fail 0.5` for partial credit."""
    word = verdict_word(share)
    return word if share is None or share in (0, 1) else f"{word} {share:.2g}"


def outcome_text(line: Line) -> Text:
    """A trial's outcome, with a sign so that colour is never alone."""
    if line.reason:
        return Text(f"? {REASONS[line.reason]}", style="yellow")
    return verdict_text(line.current)


def verdict_text(share: float | None) -> Text:
    """The same for a judge's verdict."""
    if share is None:
        return Text("? no verdict", style="yellow")
    sign, style = ("✗", "red") if verdict_word(share) == "fail" else ("✓", "green")
    return Text(f"{sign} {share_word(share)}", style=style)


def rates_line(rates: Rates) -> Text:
    """The recorded failure rate, the rate on conclusive trials, and the bounds."""
    own = f" ({rates.own_terms})" if rates.own_terms else ""
    if rates.run.polarity and rates.run.polarity.basis == "unknown":
        own += ", if high is good"
    line = cell(rates.run.name, style="bold")
    line.append_text(
        cell(f"  failure rate {percent(rates.recorded)} as recorded{own}", style="not bold")
    )
    conclusive = rates.passed + rates.failed
    rate, counts = percent(rates.conclusive), f"{rates.failed:,} of {conclusive:,}"
    if conclusive and rate != percent(rates.failed / conclusive):
        # Under a rule by case, or with partial credit, the count of failures gives another share.
        counts = f"over {count(conclusive, 'trial')}"
    rest = f" · {rate} ({counts}) "
    rest += "without inconclusive trials" if rates.inconclusive else "by its trials"
    if rates.bounds and rates.inconclusive:
        rest += f", {percent(rates.bounds[0])} to {percent(rates.bounds[1])} with them"
    return line.append(rest, style="not bold")


def rates_lines(rates: Rates, width: int) -> list[Text]:
    """The same, on two lines where one would not fit."""
    line = rates_line(rates)
    at = line.plain.rindex(" · ")
    return [line] if line.cell_len <= width else [line[:at], line[at + 3 :]]


def token_table(lines: Iterable[Line]) -> Iterator[Text]:
    """A heading and one row a line, without reading all the lines first."""
    remaining = iter(lines)
    first = list(islice(remaining, 1000))
    width = max([4, *(min(cell_len(one_line(line.case)), 40) for line in first)])
    headings = ("try", "in", "out", "think", "cap", "finish", "reply", "recorded")
    yield Text(f"{'case':<{width}} {_ROW.format(*headings)}outcome", style="bold")
    for line in chain(first, remaining):
        case = one_line(line.case, 400)
        numbers = (line.input_tokens, line.output_tokens, line.reasoning_tokens, line.cap)
        facts = (*numbers, line.finish and one_line(line.finish, 14), line.label.reply.value)
        shown = ["–" if fact is None else fact for fact in (*facts, share_word(line.counted))]
        padded = set_cell_size(case, max(width, cell_len(case)))
        yield Text(f"{padded} {_ROW.format(line.attempt, *shown)}").append_text(outcome_text(line))
