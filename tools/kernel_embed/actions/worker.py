"""Bazel's JSON protocol for persistent workers, by which one process runs many actions in turn."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import BinaryIO


def serve(run: Callable[[list[str]], int], requests: BinaryIO, responses: BinaryIO) -> None:
    """Answers each request line with the exit status of `run` and everything that it printed."""
    for line in requests:
        request, output = json.loads(line), io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            try:
                status = run(request["arguments"])
            except Exception as failure:  # A bug in the generator must fail only this action.
                sys.__excepthook__(type(failure), failure, failure.__traceback__)
                status = 1
        response = {
            "requestId": request.get("requestId", 0),
            "exitCode": status,
            "output": output.getvalue(),
        }
        responses.write(json.dumps(response).encode() + b"\n")
        responses.flush()
