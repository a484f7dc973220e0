"""The callback for Lightning, under either of its names."""

from __future__ import annotations

import sys
from typing import Any

from .._optional import require
from ._reporter import Reporter

# A Trainer takes callbacks only from its own package, which has been imported by now.
_IMPORTED = [name for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules]
_BASES = [require(name).Callback for name in _IMPORTED or ["lightning.pytorch"]]


class Callback(*_BASES):  # type: ignore[misc]
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._step = 0

    def state_dict(self) -> dict[str, int]:
        return {"step": self._step}

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        self._step = state_dict["step"]

    def _report(self, trainer: Any) -> None:
        self._step += 1
        metrics = trainer.callback_metrics  # on every rank, since reading them may gather values from all
        candidates = [name for name in metrics if name.startswith(("val", "eval"))]
        stop = trainer.is_global_zero and self._reporter.report(self._step, metrics, candidates)
        if trainer.strategy.broadcast(stop):
            trainer.should_stop = True

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._report(trainer)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if not trainer.enable_validation:
            self._report(trainer)
