"""Start reading the logs that a command is about to import, so that they are read at once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from gatelens.errors import BadFileError
from gatelens.importers import ImportOptions, ReadProgress
from gatelens.ingest.known import KnownLog, look_up
from gatelens.ingest.staged import StagedRun
from gatelens.store import Store

if TYPE_CHECKING:
    from gatelens.ingest.workers import Workers

WORTH_BYTES = 200_000
"""With less than this beside the largest log, starting workers takes longer than it saves."""
_workers: "WeakKeyDictionary[Store, Workers]" = WeakKeyDictionary()
_digests: WeakKeyDictionary[Store, dict[Path, str | None]] = WeakKeyDictionary()


@contextmanager
def reading_ahead(
    store: Store, logs: Sequence[Path], options: ImportOptions | None = None
) -> Iterator[None]:
    """Within the block, `import_log` takes these logs from workers, where that pays."""
    if store in _digests or not _is_worth_it(logs):
        yield
        return
    found = _looked_up(store, logs, options)
    unread = [log for log in found if not log.runs]
    with ExitStack() as stack:
        _digests[store] = {log.path: log.digest for log in found if log.runs}
        stack.callback(_digests.pop, store)
        if _is_worth_it([log.path for log in unread]):
            _start_workers(stack, store, unread)
        yield


def _start_workers(stack: ExitStack, store: Store, unread: list[KnownLog]) -> None:
    from gatelens.ingest.workers import Job, Workers, worker_count

    if count := worker_count(len(unread)):
        jobs = [Job(log.path, log.options) for log in unread]
        with suppress(OSError):  # With no room for a process or a file, the caller reads them.
            _workers[store] = stack.enter_context(closing(Workers(jobs, count)))
            stack.callback(_workers.pop, store)
            _digests[store] |= {log.path: log.digest for log in unread}


def digest_before_reading(store: Store, path: Path) -> str | None:
    """The digest taken as the block began, if any. A later one may be of a log that has grown."""
    return _digests.get(store, {}).pop(path, None)


def read_by_worker(
    stack: ExitStack, store: Store, log: KnownLog, source: str, progress: ReadProgress | None
) -> list[StagedRun] | None:
    """The log's runs, which last as long as `stack`. None where no worker has read it."""
    if workers := _workers.get(store):
        from gatelens.ingest.workers import Job

        job = Job(log.path, log.options)
        return stack.enter_context(workers.staged(store, job, source, progress))
    return None


def _looked_up(store: Store, logs: Sequence[Path], options: ImportOptions | None) -> list[KnownLog]:
    found = []
    for path in dict.fromkeys(logs):
        with suppress(BadFileError):  # Its import will say what is wrong.
            found.append(look_up(store, path, options))
    return found


def _is_worth_it(logs: Sequence[Path]) -> bool:
    sizes = sorted(path.stat().st_size if path.is_file() else WORTH_BYTES for path in logs)
    return len(sizes) > 1 and sum(sizes[:-1]) >= WORTH_BYTES
