"""The pytest fixture `mail`."""

import hashlib
import re
from collections.abc import Generator, Iterator
from typing import Any
from unittest import SkipTest

import pytest

from ._errors import Failure
from ._run import Run, abandon_unjudged
from .options import Settings

__tracebackhide__ = True

_RUN = pytest.StashKey[Run]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sentproof")
    group.addoption("--sentproof-server", metavar="URL", help="a running sentproof serve, in place of a sink a test")
    group.addoption("--sentproof-report", metavar="DIR", help="keep each failed test's report and mail in this folder")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "sentproof(**settings): settings for the fixture mail")


@pytest.fixture(scope="session", autouse=True)
def _sentproof_unjudged() -> Iterator[None]:
    """Fail the session if a run of `sentproof.start` was left open. Under xdist no worker's exit status would."""
    yield
    if left := abandon_unjudged():
        pytest.fail(left, pytrace=False)


@pytest.fixture
def sentproof_settings() -> Settings:
    """The settings of each test's run. Override this fixture to give your own."""
    return {}


@pytest.fixture
def mail(request: pytest.FixtureRequest, sentproof_settings: Settings) -> Iterator[Run]:
    """The test's run. It is judged when the test returns, and fails the test unless it is complete."""
    settings: dict[str, object] = {"name": request.node.name.replace("${", "$${"), **sentproof_settings}
    for marker in reversed(list(request.node.iter_markers("sentproof"))):
        if marker.args:
            raise TypeError("sentproof: the marker takes keywords, as in sentproof(strict=True)")
        settings |= marker.kwargs
    if server := request.config.getoption("sentproof_server"):
        settings["server"] = server
    run = request.node.stash[_RUN] = Run(settings, _report_folder(request))
    yield run
    del request.node.stash[_RUN]
    run._close_after(SkipTest("it never ran"))  # it is still open only if the test never ran, or was interrupted


def _report_folder(request: pytest.FixtureRequest) -> str:
    test = request.node.nodeid
    name = re.sub(r"[^\w.-]+", "-", request.node.name)[:50] + "-" + hashlib.sha256(test.encode()).hexdigest()[:8]
    if chosen := request.config.getoption("sentproof_report"):
        return str(request.config.invocation_params.dir / chosen / name)
    return str(request.getfixturevalue("tmp_path_factory").getbasetemp() / "sentproof" / name)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Judge a test that has returned. Its fixtures, and so its application, are still there."""
    stopped = getattr(item, "_excinfo", None)  # a unittest.TestCase returns though it has failed
    if (run := item.stash.get(_RUN, None)) and not stopped:
        try:
            run.close()
        except Failure as failure:
            # No line of the test is at fault, so a traceback would show only pytest's own.
            path, line, _ = item.location
            raise pytest.fail.Exception(f"{failure}\n\n{path}:{(line or 0) + 1}: {item.name}", pytrace=False) from None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """Close the run of a test that raised, and add to the report what the failure does not say already."""
    report: pytest.TestReport = (yield).get_result()
    run = item.stash.get(_RUN, None)
    if run is None or call.when != "call":
        return
    if call.excinfo is None:
        if caveats := run._verdict and run._verdict.caveats:
            report.sections.append(("sentproof", "\n".join(caveats)))
        return
    verdict = run._close_after(call.excinfo.value if report.failed else SkipTest(report.outcome))
    if not verdict or not report.failed or verdict.text.rstrip() in str(call.excinfo.value):
        return
    if isinstance(call.excinfo.value, Failure) and verdict.files:
        report.sections.append(("sentproof", f"report: {verdict.files[0]}"))
    else:
        report.sections.append(("sentproof", verdict.text.rstrip()))
