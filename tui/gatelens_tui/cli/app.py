"""`open` and `demo`."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatelens.errors import SeveralRunsError, UsageError
from gatelens.store import Store
from gatelens_tui.cli import exit_status, options, tuning
from gatelens_tui.cli.session import FILE, Session, command, run_argument

if TYPE_CHECKING:
    from gatelens.workflows.suite import Suite
    from gatelens.workflows.trend import Histories
    from gatelens_tui.app import Gatelens


@command("open", json_output=False)
@run_argument("runs", nargs=-1, metavar="[RUN [RUN]]")
@click.option("--judge", type=FILE, help="Put the runs under this judge. Asks before any call.")
@options.limits
@options.repeat
@options.control
@options.comparing
def open_app(
    session: Session,
    runs: tuple[str, ...],
    judge: Path | None,
    repeats: tuple[str, ...],
    control: str | None,
) -> int:
    """Open the app on two runs, on one, or on the list of runs.

    Two runs are the baseline, then the candidate. Two folders or archives are a suite, with a row
    for each task. One run gets a health check. A folder of five runs or more of one task opens
    their trend, and any other folder or file of several runs the list.
    """
    if len(runs) > 2:
        raise UsageError(
            "The app opens one run or two: BASELINE CANDIDATE. For a trend, name their folder."
        )
    if (repeats and not runs) or (control and len(runs) < 2):
        raise UsageError("--repeat needs a candidate, and --control a baseline too.")
    _require_terminal("`gatelens explain BASELINE CANDIDATE` prints the same account")
    from gatelens.present.wording import words
    from gatelens.workflows.investigation import Investigation
    from gatelens_tui.app import Gatelens
    from gatelens_tui.workspace import Settings, Workspace

    app = partial(Gatelens, session.store, folders=runs)
    loaded = None
    if judge:
        from gatelens.judging import load_judge

        loaded = load_judge(judge)
    settings = Settings(policy=session.policy, judge_files=(judge,) if judge else ())
    try:
        opened = session.investigate(runs, repeats, control) if runs else None
    except SeveralRunsError as error:
        if len(runs) > 1 or repeats:
            raise
        return _run(app(settings=settings, among=error.run_ids))
    if isinstance(opened, Investigation):
        workspace = Workspace(**vars(opened), judge_files=settings["judge_files"])
        return _run(app(workspace, judge=loaded))
    if opened and (opened.is_paired or repeats or _is_one_eval_set(opened)):
        return _run(app(settings=settings, judge=loaded, suite=opened))
    if opened and (histories := _histories(opened)).is_long_enough:
        return _run(app(settings=settings, histories=histories))
    for finding in opened.unreadable if opened else ():
        session.warn(words(finding))
    return _run(app(settings=settings))


@command(json_output=False, store=False)
def demo(session: Session) -> int:
    """Open the app on synthetic incidents, in a scratch store.

    It needs no network or key, and your own store is not touched.
    """
    _require_terminal("`python -m gatelens_demo FOLDER` writes the logs for the other commands")
    from gatelens_tui.app import Gatelens

    scratch = tempfile.TemporaryDirectory(prefix="gatelens-", ignore_cleanup_errors=True)
    with scratch as folder, Store(Path(folder) / "store.db") as store:
        return _run(Gatelens(store, demo=Path(folder)))


def _is_one_eval_set(suite: "Suite") -> bool:
    """Any other folder holds runs for the user to choose a baseline and a candidate from."""
    named = all(run.manifest.task_name for run in suite.compared)
    return named and not any(task.retried for task in suite.tasks)


def _histories(suite: "Suite") -> "Histories":
    """What a suite takes for retries may be the nights of a history."""
    from gatelens.store.runs import ScoreChoice
    from gatelens.workflows.trend import Histories

    every = [run for task in suite.tasks for run in (*task.retried, task.candidate) if run]
    choice = ScoreChoice(suite.policy.score, suite.policy.high_is_bad)
    return Histories.of(
        suite.store, sorted(every, key=lambda run: run.id), choice, suite.unreadable
    )


def _require_terminal(otherwise: str) -> None:
    # Textual reads standard input and draws on standard error.
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise UsageError(f"The app needs a terminal, and there is none here. {otherwise}.")


def _run(app: "Gatelens") -> int:
    tuning.tune_for_keys()
    app.run()
    return exit_status.BUG if app.return_code else 0
