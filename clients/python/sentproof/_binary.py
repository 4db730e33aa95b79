import os
import sys
from pathlib import Path

from ._errors import SentproofError

__tracebackhide__ = True


def binary_path() -> str:
    """Return the program to start: `SENTPROOF_BINARY`, or else the one that the wheel holds."""
    if chosen := os.environ.get("SENTPROOF_BINARY"):
        return chosen
    packaged = Path(__file__).with_name("bin") / ("sentproof.exe" if sys.platform == "win32" else "sentproof")
    if not packaged.exists():
        raise SentproofError(
            "sentproof: the program is missing: install the wheel for this platform, "
            "or set SENTPROOF_BINARY to its path"
        )
    return str(packaged)


def cannot_start(binary: str, cause: OSError) -> SentproofError:
    remedy = "correct SENTPROOF_BINARY" if os.environ.get("SENTPROOF_BINARY") else "install it again"
    return SentproofError(f"sentproof: cannot start {binary} ({cause.strerror}); {remedy}")
