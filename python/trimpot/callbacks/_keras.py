"""The callback for Keras."""

from __future__ import annotations

from typing import Any

from .._optional import require
from ._reporter import Reporter

keras = require("keras")


class Callback(keras.callbacks.Callback):  # type: ignore[misc, name-defined]
    def __init__(self, reporter: Reporter) -> None:
        super().__init__()
        self._reporter = reporter
        self._reported = False

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        validation = [name for name in logs if name.startswith("val_")]
        last = epoch + 1 == self.params.get("epochs")
        # Under validation_freq some epochs have only training metrics, so only the last can tell that none will come.
        if validation or self._reporter.finds_objective_in(logs) or (last and not self._reported):
            self._reported = True
            if self._reporter.report(epoch + 1, logs, validation, last=last):
                self.model.stop_training = True
