"""Keeps a step that another thread got wrong from passing for one that was done."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from ._errors import Excused, Failure

__tracebackhide__ = True

T = TypeVar("T")


class Mistakes:
    """What a run's calls raised outside the thread that started it, where the test may never see it."""

    def __init__(self) -> None:
        self._home = threading.current_thread()
        self.first = ""

    def note(self, call: str, error: Exception) -> None:
        thread = threading.current_thread()
        if thread is not self._home and not self.first:
            self.first = f"{call} was not done, in the thread {thread.name}: {type(error).__name__}: {error}"


def noting_mistakes(cls: type[T]) -> type[T]:
    """Wrap each public method from outside, since Python refuses wrong arguments before a method begins."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            setattr(cls, name, _noting(method))
    return cls


def _noting(method: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(method)
    def call(self: Any, /, *args: object, **keys: object) -> object:
        try:
            return method(self, *args, **keys)
        except (Failure, Excused):
            raise  # the run knows of these
        except Exception as error:
            self._mistakes.note(method.__name__, error)
            raise

    return call
