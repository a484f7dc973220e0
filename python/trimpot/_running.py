"""The trial that optimize() is running, for code that is not handed it: trimpot.report() and the callbacks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ._connection import Error

if TYPE_CHECKING:
    from ._trial import Trial

_own: ContextVar[Trial] = ContextVar("trial")
_all: list[Trial] = []


@contextlib.contextmanager
def running(trial: Trial) -> Iterator[None]:
    mark = _own.set(trial)
    _all.append(trial)
    try:
        yield
    finally:
        _all.remove(trial)
        _own.reset(mark)


def current_trial() -> Trial | None:
    """A thread that the function started has no trial of its own, and gets the process's only one."""
    trials = [own] if (own := _own.get(None)) else list(_all)
    if len(trials) > 1:
        raise Error("this process runs several trials, and this thread none of them; use the Trial itself here")
    return trials[0] if trials else None
