import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import SERVE, python, running

import sentproof


def is_running(pid):
    """A zombie is not, since a container may have nobody to reap it."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state[:1] not in ("", "Z")


CLIENT = """
import os, time, sentproof, support
os.setsid()
pids = sentproof.start(**support.WITH_SHOP).http(support.URL + "/pid").body
if os.fork() == 0:
    os.setsid()
    print(os.getpid(), pids, flush=True)
time.sleep(300)
"""


def test_a_killed_client_stops_the_program_and_its_application_though_a_fork_lives_on(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent)
    with running(sys.executable, "-c", CLIENT) as (client, line):
        fork, pids = line.split(maxsplit=1)
        try:
            os.killpg(client.pid, signal.SIGKILL)
            deadline = time.monotonic() + 60
            while any(map(is_running, json.loads(pids).values())):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            os.kill(int(fork), signal.SIGKILL)


def test_a_dead_program_is_said_at_once_and_the_next_run_gets_a_new_one():
    mail = sentproof.start()
    with pytest.raises(sentproof.SentproofError, match="killed by signal 9"):
        mail.run(["sh", "-c", "kill -9 $PPID"])
    with pytest.raises(sentproof.SentproofError, match="no verdict"):
        mail.close()
    with sentproof.start() as mail:
        mail.check("it starts")
        mail.drained()


def test_each_run_has_the_present_folder_and_environment(monkeypatch, tmp_path):
    for name in "first", "second":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("SET_LATER", name)
        with sentproof.start() as mail:
            mail.effect(run=["sh", "-c", 'echo "$SET_LATER" "$(basename "$(pwd -P)")"'], want=f"{name} {name}")
            mail.drained()


@pytest.mark.parametrize(
    ("script", "says"),
    [
        (None, "cannot start .*program.*correct SENTPROOF_BINARY"),
        ("echo out of luck >&2; exit 3", "ended with status 3.*\nout of luck"),
        ("echo hello; cat >/dev/null", "gave no answer, but: hello"),
    ],
)
def test_a_wrong_program_is_named(monkeypatch, tmp_path, script, says):
    program = tmp_path / "program"
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    monkeypatch.setenv("SENTPROOF_BINARY", str(program))
    with pytest.raises(sentproof.SentproofError, match=says):
        sentproof.start()


def test_no_program_is_named():
    done = python("-m", "sentproof", SENTPROOF_BINARY="")
    assert done.returncode == 2
    assert "set SENTPROOF_BINARY" in done.stderr


def test_a_run_that_is_never_closed_fails_the_process():
    done = python("-c", "import sentproof; sentproof.start(); print('sent')")
    assert "<string>:1 was never closed" in done.stderr
    assert (done.stdout, done.returncode) == ("sent\n", 1)


def test_the_command_passes_on_signals_and_the_exit_status():
    assert python("-m", "sentproof", "-c", "exit 4", SENTPROOF_BINARY="sh").returncode == 4
    with running(sys.executable, "-m", "sentproof", *SERVE) as (process, _):
        process.terminate()
        assert process.wait() == 0
