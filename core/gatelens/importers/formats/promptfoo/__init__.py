"""promptfoo's outputs: JSON of summary versions 1 to 3, and JSON Lines.

`layout` finds the rows, and `run` makes a run of those of one provider and prompt.
"""

from collections.abc import Iterator

from gatelens.importers.formats.promptfoo.layout import Cases, Column, Output, is_output
from gatelens.importers.formats.promptfoo.run import ColumnRun
from gatelens.importers.io.source import Source
from gatelens.importers.protocol import ImportOptions, ParsedRun
from gatelens.importers.salvage import salvage
from gatelens.importers.score_choice import choose_score
from gatelens.model import Manifest, Trial


class PromptfooImporter:
    """Reads a run for each provider and prompt in a file."""

    name = "promptfoo"
    version = 2

    def recognises(self, source: Source) -> bool:
        """Whether the file has promptfoo's keys near its start."""
        return is_output(source)

    def read(self, source: Source, options: ImportOptions) -> Iterator[ParsedRun]:
        """Yield the runs in the order of promptfoo's own columns."""
        output = Output(source)
        cases = Cases(output)
        # With no readable row there is no column, and reading for any one says what is wrong.
        for column in cases.columns or [Column("", "", "", None)]:
            run = ParsedRun(Manifest(), (), part=cases.part(column))
            run.trials = _trials(
                source, output, ColumnRun(output, cases, column, options), run, options
            )
            yield run


def _trials(
    source: Source, output: Output, column: ColumnRun, run: ParsedRun, options: ImportOptions
) -> Iterator[Trial]:
    yield from salvage(source, output.rows(), column.convert, run.lost, options)
    choose_score(source, list(column.scores), options)
    column.describe(run)
