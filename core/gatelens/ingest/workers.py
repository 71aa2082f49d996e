"""Read several logs at once, each in a process of its own.

A worker never opens the store. It stages a log's runs in a scratch file, which the parent attaches
and commits, in the order that the user gave. So a worker that dies leaves nothing in the store.
"""

import multiprocessing
import os
import pickle
import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from gatelens.errors import BadFileError
from gatelens.forking import usable_cores
from gatelens.importers import ImportOptions, ReadProgress, read_log
from gatelens.importers.detection import importer_for
from gatelens.importers.io.source import Source
from gatelens.ingest.staged import StagedRun, reader_version, stage_run
from gatelens.model import Manifest, Message, Trial
from gatelens.store import Store
from gatelens.store.connection import ScratchStore
from gatelens.store.staging import Staging

_MOST_WORKERS = 8
_OUT_OF_MEMORY = 12
_PROGRESS_SECONDS = 0.2
_SCHEMA = "scratch"


class Job(NamedTuple):
    """A log to read."""

    path: Path
    options: ImportOptions


def worker_count(jobs: int) -> int:
    """How many workers to start. With none, the caller reads the logs."""
    workers = min(jobs, usable_cores(), _MOST_WORKERS)
    return workers if workers > 1 else 0


class Workers:
    """Processes that take the next unread log until none is left."""

    def __init__(self, jobs: Sequence[Job], count: int) -> None:
        context = multiprocessing.get_context("fork")
        self._jobs = list(jobs)
        self._folder = tempfile.TemporaryDirectory(prefix="gatelens-")
        self._shares: dict[int, float] = {}
        self._ended: dict[int, str | None] = {}
        """Each job that has ended, with the way in which its worker died if it did."""
        self._reading: dict[Any, tuple[Any, int | None]] = {}
        next_job = context.Value("i", 0)
        _prepare(self._jobs[0].path)
        for _ in range(count):
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=self._work, args=(next_job, ours, theirs), daemon=True)
            process.start()
            theirs.close()
            self._reading[ours] = process, None

    def close(self) -> None:
        """Stop the workers, and delete their files."""
        for pipe, (process, _) in self._reading.items():
            process.kill()
            process.join()
            pipe.close()
        self._folder.cleanup()

    @contextmanager
    def staged(
        self, store: Store, job: Job, source: str, progress: ReadProgress | None
    ) -> Iterator[list[StagedRun] | None]:
        """Wait for a log's runs. None where the caller must read the log itself."""
        number = self._jobs.index(job) if job in self._jobs else None
        while number is not None and number not in self._ended and self._reading:
            self._listen()
            if progress and number in self._shares:
                progress(self._shares[number])
        if number is not None and (how := self._ended.get(number)):
            cause = f"the process that was reading it {how}, so nothing of it was stored"
            raise BadFileError(job.path, cause)
        if number is None or not self._result(number).exists():
            yield None
            return
        ready: list[StagedRun] = pickle.loads(self._result(number).read_bytes())
        self._result(number).unlink()
        with ExitStack() as stack:
            stack.callback(self._tables(number).unlink)
            stack.enter_context(store.attached(self._tables(number), _SCHEMA))
            for item in ready:
                item.store = item.staging.store = store
                item.header = replace(item.header, source=source)
            yield ready

    def _listen(self) -> None:
        pipe: Any
        for pipe in wait(list(self._reading)):
            process, number = self._reading[pipe]
            try:
                number, share = pipe.recv()
            except EOFError:
                process.join()
                del self._reading[pipe]
                pipe.close()
                if number is not None and number not in self._ended:
                    self._ended[number] = _death(process.exitcode)
                continue
            self._reading[pipe] = process, number
            if share is None:
                self._ended[number] = None
            else:
                self._shares[number] = share

    def _work(self, next_job: Any, parents_end: Connection, pipe: Connection) -> None:
        """The body of a worker. It ends without cleaning up, since all it holds is the parent's."""
        status = 1
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            for inherited in (parents_end, *self._reading):
                inherited.close()  # So that a send fails once the parent has gone.
            while True:
                with next_job.get_lock():
                    number, next_job.value = next_job.value, next_job.value + 1
                if number >= len(self._jobs):
                    break
                self._read(number, pipe)
            status = 0
        except MemoryError:
            status = _OUT_OF_MEMORY
        finally:
            os._exit(status)

    def _read(self, number: int, pipe: Connection) -> None:
        path, options = self._jobs[number]
        due = 0.0

        def progress(share: float) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _PROGRESS_SECONDS
                pipe.send((number, share))

        progress(0)
        try:
            with ScratchStore() as store, store.attached(self._tables(number), _SCHEMA):
                ready = [
                    stage_run(Staging(store, _SCHEMA), parsed, format, str(path))
                    for format, parsed in read_log(path, options, progress)
                ]
            for item in ready:
                del item.store, item.staging.store
                item.parsed.trials, item.parsed.reread = (), None
            draft = self._result(number).with_suffix(".draft")
            draft.write_bytes(pickle.dumps(ready))
            draft.rename(self._result(number))
        except (MemoryError, BrokenPipeError):
            raise
        except Exception:
            pass  # The parent reads the log again, and so meets the error where it can report it.
        pipe.send((number, None))

    def _tables(self, number: int) -> Path:
        return Path(self._folder.name, f"{number}.db")

    def _result(self, number: int) -> Path:
        return Path(self._folder.name, f"{number}.pickle")


def _prepare(log: Path) -> None:
    """Load an importer and build the validators once, where each process would do it again."""
    with suppress(BadFileError, OSError):  # Its import will say what is wrong.
        reader_version(importer_for(Source(log)).name)
    for record in (Manifest, Trial, Message):
        record.model_rebuild()


def _death(status: int | None) -> str:
    if status == _OUT_OF_MEMORY:
        return "ran out of memory"
    if status == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"stopped with status {status}"
