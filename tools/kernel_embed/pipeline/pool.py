"""Runs jobs in several processes. Halfway through, each job asks its caller one question.

In packing, the question is the size of a batch's blobs, and the answer is where to write them. An
executor cannot ask, and would have to send the bytes back for the caller to write. In the benchmark
that is no faster than one process.
"""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ..errors import InputError

Job = TypeVar("Job")
Question = TypeVar("Question")
Answer = TypeVar("Answer")


def run(
    start: Callable[[Job], tuple[Question, Callable[[Answer], None]]],
    jobs: Sequence[Job],
    processes: int,
) -> Generator[tuple[Question, Callable[[Answer], None]], None, None]:
    """Does what `map(start, jobs)` does. `start` gives a question, and what takes its answer.

    The caller must answer each question before it asks for the next. This process takes its turn at
    the jobs too. Closing the generator ends the others at once.
    """
    children: list[_Child] = []
    try:
        for turn in range(1, processes):
            children.append(_Child(start, jobs[turn::processes]))
        for number, job in enumerate(jobs):
            if turn := number % processes:
                yield children[turn - 1].receive(), children[turn - 1].send
            else:
                yield start(job)
        for child in children:
            child.receive()
    finally:
        for child in children:
            child.stop()


class _Child:
    def __init__(self, start: Callable[[Any], Any], jobs: Sequence[object]) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.Process(
            target=_serve, args=(start, jobs, theirs, self._pipe)
        )
        self._process.start()
        theirs.close()

    def send(self, answer: object) -> None:
        with suppress(ConnectionError):  # If the child is gone, `receive` says so.
            self._pipe.send(answer)

    def receive(self) -> Any:
        try:
            message = self._pipe.recv()
        except (EOFError, OSError):
            fix = "check that the machine has memory to spare, or give --jobs=1"
            raise InputError("a worker process was killed", fix) from None
        if isinstance(message, Exception):
            raise message
        return message

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(
    start: Callable[[Any], Any], jobs: Sequence[object], pipe: Connection, parents_end: Connection
) -> None:
    """Sends each job's question, and at last None or the exception that stopped it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles it.
    parents_end.close()  # Or we would not notice if the parent is killed.
    outcome = None
    try:
        for job in jobs:
            question, finish = start(job)
            pipe.send(question)
            finish(pipe.recv())
            del finish  # It holds the job's bytes.
    except Exception as failure:
        outcome = failure
    with suppress(ConnectionError):
        pipe.send(outcome)
