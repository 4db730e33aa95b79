"""Prove that an email did its job. In pytest, use the fixture `mail`; elsewhere, `with sentproof.start() as mail`."""

from ._binary import binary_path
from ._errors import Excused, Failure, SentproofError
from ._found import Message, Page
from ._run import Run, start
from .options import Settings
from .results import Verdict

__all__ = [
    "Excused",
    "Failure",
    "Message",
    "Page",
    "Run",
    "SentproofError",
    "Settings",
    "Verdict",
    "binary_path",
    "start",
]
