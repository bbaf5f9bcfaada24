"""Runs jobs on several cores. Each job has two halves, and between them asks its caller one thing."""

from __future__ import annotations

import marshal
import os

from ..errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, BinaryIO, NoReturn, TypeVar

    Job = TypeVar("Job")
    # A question, and what takes its answer. Both are values that marshal can carry.
    Question = tuple[Any, Callable[[Any], None]]


def run(jobs: Sequence[Job], start: Callable[[Job], Question], cores: int) -> Iterator[Question]:
    """Gives the jobs' questions in order, so that nothing depends on the number of cores."""
    count = min(cores, len(jobs))
    if count < 2 or not hasattr(os, "fork"):
        yield from map(start, jobs)
        return
    workers: list[_Worker] = []
    try:
        for number in range(count):
            workers.append(_Worker(jobs[number::count], start, workers))
        for number in range(len(jobs)):
            worker = workers[number % count]
            yield worker.receive(), worker.send
        for worker in workers:
            worker.receive()
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """A forked process. multiprocessing takes longer to import than a small map takes to pack."""

    def __init__(
        self, jobs: Sequence[Job], start: Callable[[Job], Question], others: list[_Worker]
    ) -> None:
        down, up = os.pipe(), os.pipe()
        self._pid = os.fork()
        (reading, spare), (other_spare, writing) = (up, down) if self._pid else (down, up)
        os.close(spare)
        os.close(other_spare)
        self._in: BinaryIO = open(reading, "rb")  # noqa: SIM115 (closed by stop)
        self._out: BinaryIO = open(writing, "wb")  # noqa: SIM115
        if not self._pid:
            self._serve(jobs, start, others)

    def _serve(
        self, jobs: Sequence[Job], start: Callable[[Job], Question], others: list[_Worker]
    ) -> NoReturn:
        try:
            # Or they would not see their pipes close if the parent is killed.
            for other in others:
                other._out.close()
            for job in jobs:
                question, finish = start(job)
                self.send(question)
                finish(self.receive())
                del finish  # It holds the job's bytes.
            self.send(None)
        except Exception as failure:
            import pickle

            self.send(pickle.dumps(failure), failed=True)
        finally:
            os._exit(0)

    def send(self, value: object, failed: bool = False) -> None:
        data = marshal.dumps((failed, value))  # type: ignore[arg-type]
        self._out.write(len(data).to_bytes(8, "little") + data)
        self._out.flush()

    def receive(self) -> Any:
        size = int.from_bytes(self._in.read(8), "little")
        if not size:
            raise InputError("a worker process was killed", "check the memory, or give --jobs=1")
        failed, value = marshal.loads(self._in.read(size))
        if failed:
            import pickle

            raise pickle.loads(value)
        return value

    def stop(self) -> None:
        os.kill(self._pid, 9)
        os.waitpid(self._pid, 0)
        self._in.close()
        self._out.close()
