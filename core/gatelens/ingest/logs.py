"""Importing files and folders, and finding the run that a user names."""

import json
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from gatelens.errors import BadFileError, SeveralRunsError
from gatelens.importers import (
    ImportOptions,
    ParsedRun,
    is_location,
    local_path,
    origin,
    read_log,
    search_folder,
)
from gatelens.ingest import names
from gatelens.ingest.ahead import digest_before_reading, read_by_worker, reading_ahead
from gatelens.ingest.known import look_up
from gatelens.ingest.matching import Match, lacks_score
from gatelens.ingest.staged import StagedRun, staged
from gatelens.model.manifest import overlay
from gatelens.progress import Progress
from gatelens.store import Run, Store, runs, sources
from gatelens.store.runs import ScoreChoice
from gatelens.store.scores import NoSuchScoreError
from gatelens.store.sources import SourceRun
from gatelens.text import listed, one_line

_AS_THE_LOG_SAYS = ImportOptions()
_AS_IMPORTED = ScoreChoice()


@dataclass(frozen=True)
class Imported:
    """A run that a log gave."""

    run: Run
    new: bool
    """False where the store had the same content already."""
    replaced: bool = False
    """It took the place of its earlier self: the log has grown, or is read differently now."""


def import_paths(
    store: Store,
    paths: Sequence[str | Path],
    options: ImportOptions | None = _AS_THE_LOG_SAYS,
    *,
    name: str | None = None,
    facts: dict[str, Any] | None = None,
    progress: Progress | None = None,
    remark: Callable[[str], None] | None = None,
) -> Iterator[Imported | BadFileError]:
    """Import every log under `paths`. A bad one stores nothing, and does not stop the others.

    `remark` is told what the search of a folder passed over.
    """
    with ExitStack() as stack:
        found = [_search(stack, str(given), remark) for given in paths]
        logs = [log for item in found if not isinstance(item, BadFileError) for log in item]
        stack.enter_context(reading_ahead(store, [log for log, _ in logs], options))
        for item in found:
            if isinstance(item, BadFileError):
                yield item
                continue
            for log, url in item:
                alone = len(paths) == len(item) == 1
                own = name if alone or not name else f"{name}/{names.stem(log)}"
                try:
                    yield from import_log(
                        store, log, options, name=own, facts=facts, progress=progress, url=url
                    )
                except BadFileError as error:
                    yield BadFileError(url, error.cause, error.place) if url else error


def _search(
    stack: ExitStack, given: str, remark: Callable[[str], None] | None
) -> list[tuple[Path, str | None]] | BadFileError:
    """The logs at a location, each with its origin if that is not its path."""
    try:
        with ExitStack() as opened:  # An error leaves through it, and so names the location.
            path = opened.enter_context(local_path(given))
            found = search_folder(path)
            stack.push(opened.pop_all())
    except BadFileError as error:
        return error
    if remark and (passed_over := found.remark()):
        remark(passed_over)
    return [(log, origin(log, path, given)) for log in found.logs]


def import_log(
    store: Store,
    path: Path,
    options: ImportOptions | None = _AS_THE_LOG_SAYS,
    *,
    name: str | None = None,
    facts: dict[str, Any] | None = None,
    progress: Progress | None = None,
    url: str | None = None,
    before_storing: Callable[[Sequence[StagedRun]], None] | None = None,
) -> list[Imported]:
    """Store the runs of one log: all of them, or none.

    With `options` None it is read as it last was, so that its polarity does not flip unasked.
    `before_storing` sees the runs once they have been read, and may raise to store nothing.
    """
    log = look_up(store, path, options, digest=digest_before_reading(store, path))
    content, saved_options = log.digest, log.saved_options
    request = _Request(store, path, log.options, name, facts, remembered=options is None)
    if content and log.runs and not (name and facts):
        sources.record_options(store, content, saved_options)
        return [Imported(request.settle(found), new=False) for found in log.runs]
    stage = f"Importing {path.name}"
    told = (lambda share: progress(stage, round(share * 100), 100)) if progress else None
    source = url or one_line(str(path.resolve()), 999)
    with ExitStack() as stack:
        ready = read_by_worker(stack, store, log, source, told) or [
            stack.enter_context(staged(store, parsed, format, source))
            for format, parsed in read_log(path, log.options, told)
        ]
        if not ready:
            raise BadFileError(path, "it holds no run")
        if before_storing:
            before_storing(ready)
        imported, gave = [], []
        cacheable = all(item.parsed.standalone for item in ready)
        with store.write():
            same_file = sources.runs_by_part(store, content, saved_options) if content else {}
            for item in ready:
                parsed = item.parsed
                part = parsed.part if len(ready) > 1 else None
                match = item.match(same_file.get((parsed.name, part)))
                if match and name and facts and _is_another_account(store, match.run, name, facts):
                    fingerprint = item.header.fingerprint + json.dumps(facts, sort_keys=True)
                    item.header = replace(item.header, fingerprint=fingerprint)
                    twin = runs.run_by_fingerprint(store, fingerprint)
                    match, cacheable = Match(twin, outdated=False) if twin else None, False
                choices = names.choices(path, name or parsed.name, part, parsed.manifest.created)
                if not (match or name):
                    rival = partial(names.of_stored, parsed.name or names.stem(path), part)
                    choices = names.unshared(store, choices, rival) or choices
                run = item.commit(choices, match)
                gave.append(SourceRun(run, parsed.name, part, *_as_read(parsed)))
                replaced = bool(match and match.outdated)
                run = request.settle(gave[-1], new=match is None)
                imported.append(Imported(run, new=replaced or match is None, replaced=replaced))
            if content and cacheable:
                sources.record_source(store, content + saved_options, gave)
            if content:
                sources.record_options(store, content, saved_options)
    return imported


def resolve_runs(
    store: Store,
    given: str | Path,
    progress: Progress | None = None,
    choice: ScoreChoice = _AS_IMPORTED,
) -> list[Run]:
    """The stored run with this name, else the runs that importing this path gives."""
    text = str(given)
    if run := runs.find_by_name(store, text):
        return [_by_score(store, run, choice, progress)]
    if not is_location(text):
        return [runs.get_run(store, text)]
    try:
        found = _imported(store, text, None, progress)
        return [_by_score(store, runs.reloaded(store, run), choice, progress) for run in found]
    except (BadFileError, NoSuchScoreError):
        if choice == _AS_IMPORTED:
            raise
    # Some logs can be read only once their score or its polarity has been named.
    return _imported(store, text, ImportOptions(*choice), progress)


def resolve_run(
    store: Store,
    given: str | Path,
    progress: Progress | None = None,
    choice: ScoreChoice = _AS_IMPORTED,
) -> Run:
    """The one run that a name or a path stands for."""
    found = resolve_runs(store, given, progress, choice)
    if len(found) > 1:
        stored = [run.name for run in found[:12]] + (["more"] if len(found) > 12 else [])
        raise SeveralRunsError(
            f"{given} holds {len(found)} runs, now stored as {listed(stored)}. Name one, or two "
            f"to compare, or pick them in `gatelens open`. {_example(found)}",
            [run.id for run in found],
        )
    return found[0]


def _example(found: Sequence[Run]) -> str:
    """A command that compares the two runs whose names are most alike, the earlier one first."""
    pairs = pairwise(sorted(found[:100], key=lambda run: run.name))
    old, new = max(pairs, key=lambda pair: SequenceMatcher(a=pair[0].name, b=pair[1].name).ratio())
    if old.started and new.started and new.started < old.started:
        old, new = new, old
    command = shlex.join(["gatelens", "explain", old.address, new.address, *new.score_options])
    said = "In this example the baseline comes first"
    if options := new.score_options:
        said += f", and the column {one_line(options[1], 60)} looks like the verdict"
        said += " (check whether high is good or bad)" * (len(options) > 2)
    return f"{said}:\n  {command}"


def _by_score(store: Store, run: Run, choice: ScoreChoice, progress: Progress | None) -> Run:
    """The run by a score. A table that was stored without verdicts is read again for it."""
    if not (choice.score and lacks_score(run)):
        return runs.with_score(store, run, choice)
    log = look_up(store, Path(run.source), None, any_importer=True)
    if run.id not in {found.run.id for found in log.runs}:
        flag = {True: ["--high-is-bad"], False: ["--high-is-good"], None: []}[choice.high_is_bad]
        command = shlex.join(["gatelens", "import", run.source, "--score", choice.score, *flag])
        raise NoSuchScoreError(
            f"{run.name} was stored without verdicts, and its log has changed or is not on this "
            f"disk. Import it again, from where it is now:\n  {command}"
        )
    options = replace(log.options, score=choice.score, high_is_bad=choice.high_is_bad)
    import_log(store, log.path, options, progress=progress)
    return runs.with_score(store, runs.reloaded(store, run), choice)


def was_imported(store: Store, path: Path) -> bool:
    """Whether this very file gave a stored run, though that may name a copy as its source."""
    return bool(look_up(store, path, None, any_importer=True).runs)


def _as_read(parsed: ParsedRun) -> ScoreChoice:
    sure = parsed.polarity if parsed.polarity and parsed.polarity.basis != "unknown" else None
    return ScoreChoice(parsed.manifest.scoring.score, sure.high_is_bad if sure else None)


def _imported(
    store: Store, given: str, options: ImportOptions | None, progress: Progress | None
) -> list[Run]:
    found = []
    for result in import_paths(store, [given], options, progress=progress):
        if isinstance(result, BadFileError):
            raise result
        found.append(result.run)
    # A later log may have renamed an earlier one's run, or replaced it.
    return list(dict.fromkeys(runs.reloaded(store, run) for run in found))


@dataclass(frozen=True)
class _Request:
    """What the user asked of one import."""

    store: Store
    path: Path
    options: ImportOptions
    name: str | None
    facts: dict[str, Any] | None
    remembered: bool
    """The options are those of the file's last import."""

    def settle(self, found: SourceRun, *, new: bool = False) -> Run:
        """Read a stored run by the chosen score, give it its new name, and lay on new facts."""
        store, run, options = self.store, found.run, self.options
        score = found.score if found.score in run.score_names else None
        choice = ScoreChoice(score, options.high_is_bad)
        asked = ScoreChoice(score if options.score else None, options.high_is_bad)
        unknown = run.polarity is not None and run.polarity.basis == "unknown"
        # A name keeps its meaning, unless its polarity was in doubt and is now stated.
        states_it = unknown and score == run.score and options.high_is_bad is not None
        if asked != _AS_IMPORTED and (new or (states_it and not self.name)):
            runs.remember_choice(store, run, asked)
            run = runs.get_run(store, run.name)
        run = runs.with_score(
            store, run, choice, remembered=self.remembered and asked != _AS_IMPORTED
        )
        if run.polarity and found.high_is_bad not in (None, run.polarity.high_is_bad):
            choice = ScoreChoice(score, found.high_is_bad)
            run = runs.with_score(store, run, choice)
        alias = names.choices(self.path, self.name or found.name, found.part, None)[0]
        if self.name or not run.view.suffix:
            runs.add_alias(store, run, alias)
        if self.name and (named := runs.find_run(store, alias)) and named.id == run.id:
            run = runs.with_score(store, named, choice)
        if self.facts:
            run = runs.set_overlay(store, run, overlay(run.overlay, self.facts))
        return run


def _is_another_account(store: Store, twin: Run, name: str, facts: dict[str, Any]) -> bool:
    """Whether the same log comes under another name with facts that contradict the stored ones.

    Laying those over the stored run would make two things equal that the user holds apart.
    """
    contradicts = overlay(twin.overlay, facts) != overlay(facts, twin.overlay)
    return contradicts and runs.find_run(store, name) != twin
