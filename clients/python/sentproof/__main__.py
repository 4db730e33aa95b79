"""The command `sentproof`."""

import os
import signal
import subprocess
import sys

from ._binary import binary_path, cannot_start
from ._errors import SentproofError


def main() -> None:
    try:
        _launch(binary_path())
    except SentproofError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


def _launch(binary: str) -> None:
    command = [binary, *sys.argv[1:]]
    # If the variable names this very command, that must not go on for ever.
    env = {name: value for name, value in os.environ.items() if name != "SENTPROOF_BINARY"}
    try:
        if sys.platform == "win32":
            # There is no exec here. The console gives Ctrl-C to the program itself.
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.call(command, env=env))
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the program would inherit
        os.execvpe(binary, command, env)
    except OSError as error:
        raise cannot_start(binary, error) from None


if __name__ == "__main__":
    main()
