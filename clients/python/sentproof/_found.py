from collections.abc import Callable
from dataclasses import dataclass, field

from ._steps import MailSteps, PageSteps
from ._threads import Mistakes, noting_mistakes
from .results import MessageData, PageData

__tracebackhide__ = True


@noting_mistakes
@dataclass(kw_only=True)
class Message(MessageData, MailSteps):
    """A mail that `expect` has claimed, with the steps that act on it."""

    _act: Callable[[dict[str, object], str], object] = field(repr=False, compare=False)
    _mistakes: Mistakes = field(repr=False, compare=False)
    _raw: Callable[[str], bytes] = field(repr=False, compare=False)

    def raw(self) -> bytes:
        """Return its bytes, as they were sent."""
        return self._raw(self.id)

    def _perform(self, step: dict[str, object]) -> object:
        return self._act(step, self.id)


@noting_mistakes
@dataclass(kw_only=True)
class Page(PageData, PageSteps):
    """The page that a step ended on, with the steps that act on it."""

    _act: Callable[[dict[str, object], str], object] = field(repr=False, compare=False)
    _mistakes: Mistakes = field(repr=False, compare=False)

    def _perform(self, step: dict[str, object]) -> object:
        return self._act(step, self.id)
