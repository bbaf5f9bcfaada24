"""Real servers, on loopback."""

import contextlib
import socket
import subprocess
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(command, log, ready=lambda: True, **options):
    with open(log, "w") as output:
        server = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 60
        while not ready():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait(60)
