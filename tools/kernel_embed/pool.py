"""Runs jobs in several processes. Halfway through, each job asks its caller one question.

In packing, a batch asks where to write its blobs, and some blobs ask what to compress themselves
against. An executor cannot ask, and would have to send the bytes back and forth. In the benchmark
that is no faster than one process.
"""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import InputError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Job = TypeVar("Job")
Question = TypeVar("Question")
Answer = TypeVar("Answer")
Result = TypeVar("Result")


def run(
    start: Callable[[Job], tuple[Question, Callable[[Answer], Result]]],
    answer: Callable[[Question], Answer],
    jobs: Sequence[Job],
    processes: int,
    takes_part: bool = True,
    ahead: int = 0,
) -> list[Result]:
    """Returns the jobs' results. `start` gives a job's question, and what takes the answer to it.

    The questions are answered in this process and in order, so nothing depends on the number of
    processes. If answering is much work, this process should not also take part in the jobs.
    Each child may start `ahead` more jobs before it finishes one, so that no question is waited for.
    """
    processes = max(min(processes, len(jobs)), 1)
    first_child = 1 if takes_part or processes == 1 else 0
    children: dict[int, _Child] = {}
    results: list[Any] = [None] * len(jobs)
    try:
        for turn in range(first_child, processes):
            children[turn] = _Child(start, jobs[turn::processes], ahead)
        for number, job in enumerate(jobs):
            if child := children.get(number % processes):
                child.send(answer(child.receive()))
            else:
                question, finish = start(job)
                results[number] = finish(answer(question))
                del finish  # It holds the job's bytes.
        for turn, child in children.items():
            results[turn::processes] = child.receive()
    finally:
        for child in children.values():
            child.kill()
        for child in children.values():  # Only now, so that they end side by side.
            child.join()
    return results


def each(function: Callable[[Job], Result], jobs: Sequence[Job], processes: int) -> list[Result]:
    """As `map`, for jobs that have nothing to ask."""
    return run(partial(_ask_nothing, function), lambda _: None, jobs, processes)


def _ask_nothing(
    function: Callable[[Job], Result], job: Job
) -> tuple[None, Callable[[None], Result]]:
    return None, lambda _: function(job)


class _Child:
    def __init__(self, start: Callable[[Any], Any], jobs: Sequence[object], ahead: int) -> None:
        import multiprocessing  # Most runs are small, and this would add a tenth to their time.

        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.Process(
            target=_serve, args=(start, jobs, ahead, theirs, self._pipe)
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

    def kill(self) -> None:
        self._process.kill()

    def join(self) -> None:
        self._process.join()
        self._pipe.close()


def _serve(
    start: Callable[[Any], Any],
    jobs: Sequence[object],
    ahead: int,
    pipe: Connection,
    parents_end: Connection,
) -> None:
    """Sends each job's question, and at last all their results or the exception that stopped it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles it.
    parents_end.close()  # Or we would not notice if the parent is killed.
    started: list[Callable[[Any], Any]] = []
    results = []
    try:
        for job in jobs:
            question, finish = start(job)
            pipe.send(question)
            started.append(finish)
            del finish  # It holds the job's bytes.
            if len(started) > ahead:
                results.append(started.pop(0)(pipe.recv()))
        outcome: object = results + [finish(pipe.recv()) for finish in started]
    except Exception as failure:
        outcome = failure
    with suppress(ConnectionError):
        pipe.send(outcome)
