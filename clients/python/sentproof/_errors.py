from unittest import SkipTest

from .results import Verdict


class SentproofError(Exception):
    """A step or a setting has a mistake, or the program is missing or has died."""

    __module__ = "sentproof"


class Failure(AssertionError):
    """A step or a run did not pass. The message is the verdict, as a Go test prints it."""

    __module__ = "sentproof"

    def __init__(self, text: str, verdict: Verdict | None = None) -> None:
        super().__init__(text.rstrip())
        self.verdict = verdict
        """The run's verdict, if this comes from `close`."""


class Excused(SkipTest):
    """A mail was lost in a way that `guarantee` allows. pytest and unittest skip the rest of the test."""

    __module__ = "sentproof"
