"""What a call costs, in measures that do not depend on the machine or its load."""

import contextlib
import signal
import sys
import tracemalloc


def peak_memory(function):
    """The most bytes that the call held at once, with the state of regular expressions."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def steps(function):
    """How many lines of Python the call ran."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(before)
    return count


@contextlib.contextmanager
def hang_guard():
    """Ends a hang within C, where no line is counted. It allows a hundred times what is needed."""

    def stop(*_):
        raise AssertionError("it hangs")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, 20)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
