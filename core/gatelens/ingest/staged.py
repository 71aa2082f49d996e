"""One parsed run, from its trials' rows to its place in the store."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from gatelens.batching import batches
from gatelens.errors import BadFileError, cause_of
from gatelens.faults import RunSigns
from gatelens.importers import ParsedRun, importer_version
from gatelens.ingest.facts import stage
from gatelens.ingest.matching import Match, Matcher
from gatelens.model import Score, Trial
from gatelens.store import Run, Store, keys, runs
from gatelens.store.replacing import replace_run
from gatelens.store.staging import Header, StagedTrial, Staging
from gatelens.text import count, listed, one_line

# Goes up when the same trials are stored with other facts, so that logs are read again.
_FACTS_VERSION = 5
_BATCH_TRIALS = 256
_BATCH_CHARACTERS = 1_500_000


def reader_version(format: str) -> str:
    """A text that changes whenever a log of this format may be stored differently."""
    return f"{importer_version(format)}/{_FACTS_VERSION}"


@dataclass
class StagedRun:
    """A run that has been read to its end, and is not yet stored."""

    store: Store
    staging: Staging
    parsed: ParsedRun
    header: Header

    def match(self, same_file: Mapping[int, bool] | None = None) -> Match | None:
        """The stored run of the same log, if there is one."""
        return Matcher(self.store, self.staging, self.header, self.parsed, same_file or {}).find()

    def commit(self, names: list[str], match: Match | None) -> Run:
        """Store it under the first free name, in place of its match, or as more of that."""
        store, parsed = self.store, self.parsed
        with store.write():
            if match is None:
                run = self._add(runs.free_name(store, names))
            elif match.outdated:
                run = replace_run(store, match.run, self._add)
            else:
                run = self._add_scores(match.run)
            self.staging.merge_into(run, parsed.passes)
        return run

    def _add(self, name: str) -> Run:
        parent = runs.find_run(self.store, self.parsed.parent) if self.parsed.parent else None
        header = replace(self.header, parent_id=parent.id if parent else None)
        return self._add_scores(self.staging.commit(name, header))

    def _add_scores(self, run: Run) -> Run:
        """Give the run those of the log's scores that it lacks."""
        manifest, chosen = self.header.manifest, self.header.manifest.scoring.score
        if chosen and chosen not in run.score_names:
            own = Score(judge=manifest.judge, scoring=manifest.scoring, reported=manifest.reported)
            own.polarity = self.header.polarity
            self.staging.add_score(run, chosen, own, chosen=True)
        for name, score in self.parsed.other_scores.items():
            if name not in (*run.score_names, chosen) and not score.subset:
                self.staging.add_score(run, name, score)
        return runs.get_run(self.store, run.name)


@contextmanager
def staged(store: Store, parsed: ParsedRun, format: str, source: str) -> Iterator[StagedRun]:
    """Read a run's trials into temporary tables, which last as long as the block."""
    staging = Staging(store)
    try:
        yield stage_run(staging, parsed, format, source)
    finally:
        staging.discard()


def stage_run(staging: Staging, parsed: ParsedRun, format: str, source: str) -> StagedRun:
    """Read a run's trials to their end, into `staging`."""
    served: Counter[str] = Counter()
    repeated: list[str] = []
    signs = RunSigns()
    for batch in _batches(parsed, source, served, repeated, signs):
        staging.add(batch)
    staging.standing = signs.standing(parsed.manifest)
    _report_duplicates(parsed, staging, f" (such as {repeated[0]})" if repeated else "")
    trials, observed = staging.survey()
    observed |= {"served": dict(served.most_common(20)), "content": trials}
    if parsed.launch:
        observed["launch"] = parsed.launch
    if parsed.score_options:
        observed["score_options"] = parsed.score_options
    content = [parsed.name, parsed.part, parsed.manifest.as_dict(), trials]
    # A log that was read before its harness finished must not stand for the finished one.
    if parsed.lost:
        content.append("partial")
    if subsets := [name for name, score in parsed.other_scores.items() if score.subset]:
        parsed.remarks.append(
            f"Only some trials have a score for {one_line(listed(subsets))}. Importing with "
            "--score gives those as a run of their own."
        )
    if format == "gatelens":
        parsed.run_id = parsed.run_id or parsed.name
    header = Header(
        key=parsed.key or _key(parsed, staging),
        fingerprint=hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest(),
        format=format,
        importer=reader_version(format),
        source=source,
        part=parsed.part,
        manifest=parsed.manifest,
        polarity=parsed.polarity,
        observed=observed,
        notes=list(dict.fromkeys(parsed.notes)),
        remarks=list(dict.fromkeys(parsed.remarks)),
        lost=parsed.lost,
        blind_spots=list(dict.fromkeys(parsed.blind_spots)),
        parent_id=None,
    )
    return StagedRun(staging.store, staging, parsed, header)


def store_run(
    store: Store, parsed: ParsedRun, *, name: str, format: str = "gatelens", source: str = ""
) -> Run:
    """Store a run that was made in memory, under `name` or the nearest free one."""
    parsed.name = parsed.name or name
    with staged(store, parsed, format, source or name) as ready, store.write():
        return ready.commit([name], ready.match())


def _key(parsed: ParsedRun, staging: Staging) -> str:
    content = None
    if not (parsed.run_id or parsed.manifest.created):
        content = staging.content_digest(not parsed.polarity or parsed.polarity.high_is_bad)
    return keys.run_key(parsed.manifest, parsed.run_id, parsed.part, content)


def _report_duplicates(parsed: ParsedRun, staging: Staging, example: str) -> None:
    """A row that repeats a trial is that trial again. One with another input was lost."""
    if staging.overwritten:
        parsed.lost.append(
            f"{count(staging.overwritten, 'row')} gave way to a later one with the same case and "
            f"attempt but another input{example}; give each case an id of its own"
        )
    if repeats := staging.replaced - staging.overwritten:
        parsed.notes.append(
            f"{count(repeats, 'row')} had the case and attempt of an earlier one{example}. "
            "Each duplicate is counted once: the later row stands."
        )


def _batches(
    parsed: ParsedRun, source: str, served: Counter[str], repeated: list[str], signs: RunSigns
) -> Iterator[list[StagedTrial]]:
    highest: dict[str, int] = {}
    for trials in batches(parsed.trials, _size, _BATCH_CHARACTERS):
        for trial in trials:
            before = highest.get(trial.case, 0)
            attempt = trial.attempt or before + 1
            if trial.attempt != attempt:  # Setting a record's field is slow.
                trial.attempt = attempt
            highest[trial.case] = max(before, attempt)
            if attempt == before and not repeated:
                repeated.append(f"case {one_line(trial.case, 60)}, attempt {attempt}")
            for message in trial.messages:
                if (message.model or message.provider) and message.is_turn:
                    served[" via ".join(filter(None, (message.model, message.provider)))] += 1
        yield _stage(trials, source, signs)


def _stage(trials: list[Trial], source: str, signs: RunSigns) -> list[StagedTrial]:
    try:
        return stage(trials, signs)
    except ValueError as error:
        if len(trials) > 1:
            for trial in trials:  # So that the error names its case.
                _stage([trial], source, signs)
        raise BadFileError(source, cause_of(error), f"case {trials[0].case[:60]!r}") from None


def _size(trial: Trial) -> int:
    size = len(trial.input or "") + len(trial.rationale or "")
    for message in trial.messages:
        size += len(message.content) + len(message.reasoning or "")
        for call in message.tool_calls or ():
            size += len(call.function.arguments)
    return max(_BATCH_CHARACTERS // _BATCH_TRIALS, size)
