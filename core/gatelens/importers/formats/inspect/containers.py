"""A header and a stream of samples, out of either of Inspect's two containers."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from gatelens.batching import batches
from gatelens.errors import BadFileError
from gatelens.importers.formats.inspect.archive import LOCAL_HEADER, Archive
from gatelens.importers.io.limits import PastLimitError
from gatelens.importers.io.source import BadRow, Source
from gatelens.importers.salvage import DATA_ERRORS, describe

_BATCH_BYTES = 3_000_000
_HEADERS = ("header.json", "_journal/start.json")
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(?:/sample)?\.json", re.DOTALL)
_CHUNK = re.compile(r"(.*)/(messages|events|attachments)/(\d{1,12})\.json", re.DOTALL)
_VERSION_FIRST = re.compile(rb'[^{]{0,80}\{\s*"version"\s*:\s*\d+\s*,\s*"(?:status|eval)"')
_EVAL_KEY = re.compile(rb'[{,]\s*"eval"\s*:\s*\{')


@dataclass
class Log:
    """An Inspect log, whichever container held it."""

    header: dict[str, Any]
    samples: Iterator[tuple[str, Any]]
    """Each sample, or a `BadRow`, with its place."""
    size: int
    lost: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_log(source: Source) -> bool:
    """Whether the file starts or ends as an Inspect log does."""
    head = source.head
    if head.startswith(LOCAL_HEADER):
        if head[30:].startswith((b"_journal/", b"header.json")):
            return True
        with _archive(source) as archive:
            return any(name in archive.members for name in _HEADERS)
    marks = sum(key in head for key in (b'"run_id"', b'"task_id"', b'"created"', b'"plan"'))
    return bool(marks >= 2 or _VERSION_FIRST.match(head)) and bool(_EVAL_KEY.search(head))


@contextmanager
def opened(source: Source) -> Iterator[Log]:
    """The log in a file, for as long as its samples are being read."""
    if source.head.startswith(LOCAL_HEADER):
        with _archive(source) as archive:
            yield _from_archive(source, archive)
        return
    header = source.document_so_far
    if not isinstance(header, dict) or not source.is_whole(header.get("eval")):
        raise BadFileError(source.path, source.damage or "an Inspect log is one JSON object")
    samples = header.get("samples") or []
    if not isinstance(samples, list):
        raise BadFileError(source.path, "this should be a list", "samples")
    if not source.is_whole(header.get("results")):
        del header["results"]  # The cut may have gone through a number.
    yield Log(header, source.items(samples, "samples"), len(samples))


@contextmanager
def _archive(source: Source) -> Iterator[Archive]:
    with ExitStack() as stack:
        file = stack.enter_context(source.open())
        if source.is_gzip:
            packed, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(packed, file)
        yield Archive(file)


def _from_archive(source: Source, archive: Archive) -> Log:
    names = [name for name in archive.members if _SAMPLE.fullmatch(name)]
    log = Log({}, _samples(source, archive, names), len(names))
    if archive.is_cut:
        log.lost.append("the file is cut short")
    elif not archive.has_index:
        log.notes.append("The archive's index is damaged, so its members were found by a scan.")
    for name in filter(archive.members.__contains__, _HEADERS):
        header = _read(source, archive, name, {})
        if isinstance(header, dict):
            log.header = header if name == "header.json" else header | {"status": "started"}
            return log
        log.lost.append(f"{name}: {getattr(header, 'cause', 'it is not a JSON object')}")
    raise BadFileError(source.path, "; ".join(["the log has no readable header", *log.lost]))


def _samples(source: Source, archive: Archive, names: list[str]) -> Iterator[tuple[str, Any]]:
    chunks: dict[str, list[tuple[int, str, str]]] = {}
    for name in archive.members:
        if "_epoch_" in name and (match := _CHUNK.fullmatch(name)):
            chunks.setdefault(match[1], []).append((int(match[3]), match[2], name))
    done = 0
    # Unpacking and converting each run faster on a few samples in a row than when they take turns.
    for batch in batches(names, lambda name: archive.members[name].size, _BATCH_BYTES):
        source.progress(done / len(names))
        done += len(batch)
        yield from [(name, _read(source, archive, name, chunks)) for name in batch]


def _read(
    source: Source, archive: Archive, name: str, chunks: dict[str, list[tuple[int, str, str]]]
) -> Any:
    try:
        value = archive.read(name)
        if name.endswith("/sample.json"):
            folder = name.removesuffix("/sample.json")
            value |= _from_chunks(archive, folder, chunks.get(folder, []), value["message_refs"])
    except PastLimitError as error:
        raise BadFileError(source.path, str(error), name) from None
    except DATA_ERRORS as error:
        return BadRow(describe(error))
    return value


def _from_chunks(
    archive: Archive, folder: str, chunks: list[tuple[int, str, str]], ranges: list[list[int]]
) -> dict[str, Any]:
    """The fields that a very large sample keeps in numbered files beside its `sample.json`."""
    parts: dict[str, list[Any]] = {"messages": [], "events": [], "attachments": []}
    for start, kind, name in sorted(chunks):
        if start != len(parts[kind]):
            raise ValueError(f"the {kind} before {name} are missing")
        parts[kind] += archive.read(name)
    if any(end > len(parts["messages"]) for _, end in ranges):
        raise ValueError("some of its messages are missing")
    metadata = f"{folder}/metadata.json"
    return {
        "messages": [item for start, end in ranges for item in parts["messages"][start:end]],
        "events": parts["events"],
        "events_data": {"messages": parts["messages"]},
        "attachments": {str(index): text for index, text in enumerate(parts["attachments"])},
        "metadata": archive.read(metadata) if metadata in archive.members else {},
    }
