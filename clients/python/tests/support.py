import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import sentproof

ROOT = Path(__file__).parents[3]
SHOP = ROOT / "clients/testdata/shop.py"
URL = "http://127.0.0.1:${port}"
WITH_SHOP: sentproof.Settings = {
    "app": {"run": [sys.executable, SHOP], "env": {"PORT": "${port}", "SMTP_ADDR": "${smtp.addr}"}, "ready": URL},
    "idle": {"http": f"{URL}/queue", "path": "pending"},
    "within": "30s",
}


def environment(**extra):
    """Return one in which a child finds the package."""
    return {**os.environ, "PYTHONPATH": str(ROOT / "clients/python"), **extra}


def python(*args, cwd=None, **env):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=environment(**env), capture_output=True, text=True, timeout=300)


@contextmanager
def running(*args, **env):
    """Start a program, and give it with its first line."""
    with subprocess.Popen(args, env=environment(**env), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


@contextmanager
def shop_for(smtp):
    with running(sys.executable, SHOP, PORT="0", SMTP_ADDR=smtp) as (_, url):
        yield url


SERVE = ["serve", "--smtp", "127.0.0.1:0", "--imap", "off", "--http", "127.0.0.1:0", "--json"]


@contextmanager
def serve():
    with running(sentproof.binary_path(), *SERVE) as (_, line):
        yield json.loads(line)["url"]


def ask_for_code(shop, email):
    urlopen(f"{shop}/code", urlencode({"email": email}).encode()).close()
