import contextlib
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import ROOT, SHOP, python, serve

CASES = Path(__file__).with_name("cases.py")
PYTEST = ["-m", "pytest", "-p", "sentproof.pytest_plugin", "-p", "no:cacheprovider", "--strict-markers"]


@pytest.mark.parametrize("attached", [False, True], ids=["own sink", "serve"])
def test_verdicts_under_xdist(tmp_path, attached):
    junit, reports = tmp_path / "junit.xml", tmp_path / "reports"
    with serve() if attached else contextlib.nullcontext() as url:
        flags = [f"--sentproof-server={url}", "-k", "not excused"] if attached else []
        done = python(*PYTEST, CASES, "-n2", f"--junitxml={junit}", f"--sentproof-report={reports}", *flags)
    cases = {case.attrib["name"]: list(case) for case in ElementTree.parse(junit).iter("testcase")}

    assert {name: [outcome.tag for outcome in outcomes] for name, outcomes in cases.items()} == {
        "test_sound": [],
        "test_resend": [],
        "test_bug[twice]": ["failure"],
        "test_bug[leak]": ["failure"],
        "test_late": ["failure"],
        "test_no_mail": ["failure"],
        "test_caught": ["failure"],
        "test_own_failure": ["failure"],
        "test_own_failure_in_a_class": ["failure"],
        "test_skipped": ["skipped"],
        "test_never_runs": ["error"],
        **({} if attached else {"test_excused": ["skipped"]}),  # only a sink of its own can crash the application
    }, done.stdout
    said = {name: outcomes[0].text or "" for name, outcomes in cases.items() if outcomes}
    assert "2 copies" in said["test_bug[twice]"]
    assert "2 copies" in said["test_late"]
    assert "stranger@elsewhere.test" in said["test_bug[leak]"]
    assert '"Missed"' in said["test_caught"]

    line = CASES.read_text().splitlines().index('    mail.expect(subject="Never")') + 1
    assert f"(cases.py:{line})" in said["test_no_mail"]
    assert said["test_no_mail"].endswith(f"cases.py:{line}: Failure")
    assert re.search(r"- sentproof -+\nsentproof: side_effect.*Another", done.stdout, re.DOTALL)
    assert len(list(reports.glob("test_bug-twice*/**/*.eml"))) == 2
    assert not list(reports.glob("test_s*"))
    assert "never closed" not in done.stdout + done.stderr
    assert "sentproof: complete" not in done.stdout


def test_a_run_that_is_never_closed_fails_the_session(tmp_path):
    (tmp_path / "test_open.py").write_text("import sentproof\ndef test_open(): sentproof.start()\n")
    done = python(*PYTEST, "-n1", cwd=tmp_path)
    assert "test_open.py:2 was never closed" in done.stdout
    assert done.returncode == 1


def test_the_manual(tmp_path):
    manual = (ROOT / "docs/pytest.md").read_text()
    for source, name in re.findall(r"```python\n(# (\S+)\n.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(source)
    (tmp_path / "test_bug.py").write_text((tmp_path / "test_account.py").read_text().replace('"ana"', '"twice"', 1))
    shutil.copy(SHOP, tmp_path)
    shutil.copy(ROOT / "testdata/manual/welcome.eml", tmp_path)

    printed = python(*PYTEST, cwd=tmp_path).stdout
    assert "FAILED test_bug.py::test_reset" in printed
    assert " 1 failed, 3 passed in " in printed
    printed = printed.replace("twice.sp", "ana.sp").replace("test_bug.py", "test_account.py")
    for part in re.split(r"…|\n", re.findall(r"```text\n(.*?)```", manual, re.DOTALL)[0]):
        assert part.strip() in printed

    done = python("welcome.py", cwd=tmp_path)
    assert (done.stdout, done.stderr, done.returncode) == ("Welcome\n", "", 0)
