import atexit
import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from typing import Any

from ._binary import binary_path, cannot_start
from ._errors import SentproofError
from ._values import encode

__tracebackhide__ = True

_STDERR_KEPT = 4000


class Connection:
    """One `sentproof rpc` process. It stops its applications and ends when its input does, as when this process dies.

    It is safe for use from several threads.
    """

    def __init__(self, context: object) -> None:
        self.context = context
        self.users = 0
        self.ended: str | None = None
        """Why no more can be asked."""
        self._binary = binary_path()
        self._ids = itertools.count(1)
        self._waiters: dict[int, Future[dict[str, Any]]] = {}
        self._lock = threading.Lock()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - the reader closes it
        try:
            # In a session of its own it outlives a kill of our process group, and can still stop its applications.
            self._process = subprocess.Popen(
                [self._binary, "rpc"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                start_new_session=True,
            )
        except OSError as error:
            self._stderr.close()
            raise cannot_start(self._binary, error) from None
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        threading.Thread(target=self._read, name="sentproof", daemon=True).start()

    def call(self, method: str, params: dict[str, object]) -> Any:
        request_id = next(self._ids)
        line = encode({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        waiter: Future[dict[str, Any]] = Future()
        with self._lock:
            if self.ended:
                raise SentproofError(self.ended)
            self._waiters[request_id] = waiter
            with contextlib.suppress(OSError):  # the reader sees the end too, and knows more
                self._input.write(line + b"\n")
                self._input.flush()
        answer = waiter.result()
        if "error" in answer:
            raise SentproofError(f"sentproof: {answer['error']['message']}")
        if "result" not in answer:
            raise SentproofError(self.ended)
        return answer["result"]

    def end(self, reason: str = "sentproof: the run is closed") -> None:
        with self._lock:
            self.ended = self.ended or reason
            with contextlib.suppress(OSError):
                self._input.close()
            while self._waiters:
                self._waiters.popitem()[1].set_result({})

    def leave_to_parent(self) -> None:
        """Drop a forked child's copy of the input, which would keep the program alive after the parent."""
        self._lock = threading.Lock()
        self.end("sentproof: the run belongs to the process that started it")

    def _read(self) -> None:
        with self._output, self._stderr:
            for line in self._output:
                self._deliver(line)
            status = self._process.wait()
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            self._stderr.seek(0)
            said = self._stderr.read()[-_STDERR_KEPT:].decode(errors="replace")
            self.end(f"sentproof: {self._binary} {how}, so there is no verdict\n{said}".rstrip())
        _connections.discard(self)

    def _deliver(self, line: bytes) -> None:
        try:
            answer = json.loads(line)
            self._waiters.pop(answer["id"]).set_result(answer)
        except (ValueError, LookupError, TypeError):
            # There is no telling whose answer it is, so nobody may go on waiting.
            self.end(f"sentproof: {self._binary} gave no answer, but: {line[:200].decode(errors='replace').rstrip()}")


_connections: set[Connection] = set()
_pool_lock = threading.Lock()


def acquire() -> Connection:
    """Return a connection that has this process's present folder and environment. The caller must release it."""
    context = os.getcwd(), {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    with _pool_lock:
        live = [known for known in _connections.copy() if not known.ended]
        connection = next((known for known in live if known.context == context), None) or Connection(context)
        _connections.add(connection)
        connection.users += 1
        for known in live:
            if known.users == 0:
                known.end()
        return connection


def release(connection: Connection) -> None:
    with _pool_lock:
        connection.users -= 1


@atexit.register
def _end_all() -> None:
    for connection in _connections.copy():
        connection.end()


def _after_fork() -> None:
    global _pool_lock
    _pool_lock = threading.Lock()
    while _connections:
        _connections.pop().leave_to_parent()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
