"""How far tune() has come: a bar in a notebook or a terminal, and now and then a line anywhere else."""

from __future__ import annotations

import html
import shutil
import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _status

if TYPE_CHECKING:
    from ._experiment import Experiment

_BAR_WIDTH = 20
_FRAME_SECONDS, _LINE_SECONDS = 0.2, 10.0


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


def _share(resource: Mapping[str, Any]) -> float:
    """Of whichever budget is nearer to its end."""
    trials, cost = resource["spec"].get("maxTrialCount"), resource["spec"].get("cost", {}).get("max")
    by_trials = _status.finished_count(resource) / trials if trials else 0.0
    return float(min(1.0, max(by_trials, resource["status"]["cost"] / cost if cost else 0.0)))


class Progress:
    def __init__(self, experiment: Experiment, verb: str) -> None:
        self._experiment = experiment
        self._began = self._polled = self._printed = time.monotonic()
        self._resource = experiment._refresh()
        self._first_share = _share(self._resource)
        self._display: Any = None
        self._last_line = ""
        if _in_notebook():
            from IPython.display import display

            self._display = display(self._html(), raw=True, display_id=True)
        else:
            print(f"{verb} {experiment.name}. Dashboard: {experiment.url}", file=sys.stderr)
            self._draw(final=False)

    def _text(self) -> str:
        share, text = _share(self._resource), _status.headline(self._resource)
        if not self._first_share < share < 1:
            return text
        minutes, seconds = divmod(
            round((time.monotonic() - self._began) * (1 - share) / (share - self._first_share)), 60
        )
        return f"{text}, {minutes}:{seconds:02} left"

    def _html(self) -> dict[str, str]:
        name, text = self._experiment.name, self._text()
        link = f'<a href="{html.escape(self._experiment.url)}" target="_blank">dashboard</a>'
        bar = f'<progress value="{_share(self._resource):.3f}"></progress>'
        return {"text/html": f"{bar} <b>{name}</b>: {html.escape(text)} ({link})", "text/plain": f"{name}: {text}"}

    def _draw(self, final: bool) -> None:
        if self._display:
            self._display.update(self._html(), raw=True)
        elif sys.stderr.isatty():
            bar = ("#" * round(_share(self._resource) * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
            line = f"[{bar}] {self._text()}"[: shutil.get_terminal_size().columns - 1]
            # The cursor goes back to the start, so that what the function prints replaces the bar.
            print(f"\x1b[K{line}", end="\n" if final else "\r", file=sys.stderr, flush=True)
        elif final or time.monotonic() - self._printed > _LINE_SECONDS:
            line = _status.headline(self._resource)
            if line != self._last_line:
                print(self._text(), file=sys.stderr)
                self._last_line, self._printed = line, time.monotonic()

    def update(self, final: bool = False) -> int:
        """Returns the count of finished trials."""
        if final or time.monotonic() - self._polled > _FRAME_SECONDS:
            self._resource, self._polled = self._experiment._refresh(), time.monotonic()
            self._draw(final)
        return _status.finished_count(self._resource)
