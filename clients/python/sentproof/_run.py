import atexit
import base64
import inspect
import os
import sys
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Self, Unpack
from unittest import SkipTest

from ._connection import acquire, release
from ._errors import Excused, Failure, SentproofError
from ._found import Message, Page
from ._steps import Steps
from ._threads import Mistakes, noting_mistakes
from ._values import encode, load, to_wire
from .options import IdleOptions, Settings, Step
from .results import Evidence, Verdict

__tracebackhide__ = True


@noting_mistakes
class Run(Steps):
    """One test's run. A step that does not pass raises `Failure`."""

    trace_id: str
    """The run's own W3C trace ID."""
    smtp: str
    """Where the application must send mail, as host:port."""
    messages: list[Message]
    """All that `expect` has claimed, in that order."""

    def __init__(self, settings: Mapping[str, object], report: str = "") -> None:
        self._mistakes = Mistakes()
        self._connection = acquire()
        try:
            started = self._connection.call("start", {"settings": to_wire(settings, "Settings")})
        except BaseException:
            release(self._connection)
            raise
        self._id = started["run"]
        self._report = report
        self._verdict: Verdict | None = None
        self.trace_id = started["trace_id"]
        self.smtp = started["smtp"]
        self.messages = []
        _unjudged[self] = os.getpid(), _callers_place()

    @property
    def smtp_host(self) -> str:
        return self.smtp.rpartition(":")[0].strip("[]")

    @property
    def smtp_port(self) -> int:
        return int(self.smtp.rpartition(":")[2])

    def address(self, name: str) -> str:
        """Return an address that is unique to the run, and the same for the same name."""
        return str(self._call("address", name=name)["address"])

    def value(self, name: str) -> str:
        """Return what `${name}` stands for, such as `port`, `provider.url` or a name that a step saved."""
        return str(self._call("value", name=name)["value"])

    def step(self, **step: Unpack[Step]) -> Any:
        """Do a step that is written as in a scenario, and so may have a `name`."""
        return self._perform(dict(step))

    def check(self, name: str, failure: str = "") -> None:
        """Record a check that the test made itself. It failed if `failure` says how."""
        self._must_pass("check", name=name, failure=failure)

    def evidence(self, lines: str | Mapping[str, object]) -> None:
        """Hand over whole log lines of the application, or one line as a dict, to be read as evidence."""
        self._call("evidence", text=lines if isinstance(lines, str) else encode(lines).decode())

    def set_idle(self, **probe: Unpack[IdleOptions]) -> None:
        """Give the run its `idle` probe, for an application that starts after the run."""
        self._call("idle", probe=to_wire(probe, "IdleOptions"))

    def await_fault(self) -> None:
        """Wait until the last fault has fired and, after a crash, until the application is ready again."""
        self._call("await_fault")

    def close(
        self, *, failure: str = "", abandon: bool = False, report: str | os.PathLike[str] = "", always: bool = False
    ) -> Verdict:
        """Wait for late mail, stop the application and judge the run. Raise `Failure` unless it is complete.

        `failure` says that the test failed by itself, and how. `abandon` waits for nothing. `report` is a folder for
        the report of a run that is not complete, or with `always` of any.
        """
        verdict = self._judge(failure=failure, abandon=abandon, report=report or self._report, always=always)
        if verdict.state != "complete":
            raise Failure(verdict.text, verdict)
        return verdict

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            self.close()
        elif (verdict := self._close_after(error)) and not isinstance(error, Failure | SkipTest):
            error.add_note(verdict.text.rstrip())

    def _close_after(self, error: BaseException) -> Verdict | None:
        """Close the run of a test that has stopped. That error matters most, so this raises none of its own."""
        skipped = isinstance(error, SkipTest)
        try:
            return self._judge(
                failure="" if skipped or isinstance(error, Failure) else f"{type(error).__name__}: {error}",
                abandon=skipped or not isinstance(error, Exception),
                report="" if skipped else self._report,
            )
        except SentproofError:
            return None

    def _judge(self, **params: object) -> Verdict:
        if self._verdict is None:
            params["failure"] = params.get("failure") or self._mistakes.first
            try:
                self._verdict = load(Verdict, self._call("close", **params))
            finally:
                if _unjudged.pop(self, None):
                    release(self._connection)
        return self._verdict

    def _perform(self, step: dict[str, object], on: str = "") -> object:
        found = self._must_pass("step", step=to_wire(step, "Step"), on=on)
        acting = {"_act": self._perform, "_mistakes": self._mistakes}
        for mail in found.get("mails", []):
            message = load(Message, mail, unsubscribe_url=mail["unsubscribe"], _raw=self._raw, **acting)
            self.messages.append(message)
        if "mails" in found:
            return message
        if "page" in found:
            return load(Page, found["page"], **acting)
        if "line" in found and "value" not in found:
            return load(Evidence, found["line"])
        return found.get("output", found.get("value"))

    def _raw(self, mail: str) -> bytes:
        return base64.b64decode(self._call("raw", mail=mail)["raw"])

    def _must_pass(self, method: str, **params: object) -> Any:
        result = self._call(method, place=_callers_place(), **params)
        if result["status"] == "excused":
            self.close()
            raise Excused("the guarantee excuses the loss of this mail, so the rest of the test cannot be done")
        if result["status"] not in ("pass", "review"):
            raise Failure(result["text"])
        return result

    def _call(self, method: str, **params: object) -> Any:
        if self._verdict:
            raise SentproofError("sentproof: the run is closed")
        return self._connection.call(method, {"run": self._id, **params})


def start(**settings: Unpack[Settings]) -> Run:
    """Begin one test's run. It has a verdict only once it is closed, so use it in a `with` statement."""
    return Run(settings)


def _callers_place() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""


_unjudged: dict[Run, tuple[int, str]] = {}
"""The runs that have no verdict yet, with the process and the place that started each."""


def abandon_unjudged() -> str:
    """End the runs that this process has left open, and say which they were."""
    left = {run: place for run, (pid, place) in _unjudged.items() if pid == os.getpid()}
    for run in left:
        run._close_after(SkipTest("it was never closed"))
    return "\n".join(f"sentproof: the run from {at} was never closed, so it has no verdict" for at in left.values())


@atexit.register
def _fail_if_unjudged() -> None:
    if left := abandon_unjudged():
        sys.stdout.flush()
        print(left, file=sys.stderr, flush=True)
        os._exit(1)  # nothing else changes the exit status from here
