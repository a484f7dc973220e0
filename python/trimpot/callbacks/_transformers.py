"""The callback for Hugging Face's Trainer."""

from __future__ import annotations

from typing import Any

from .._optional import require
from ._reporter import Reporter

torch = require("torch")
transformers = require("transformers")

_TIMINGS = ("_runtime", "_per_second", "_preparation_time")


class Callback(transformers.TrainerCallback):  # type: ignore[misc, name-defined]
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._training = True

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any, **others: Any) -> None:
        # Counting evaluations, and not optimiser steps, keeps trials with different batch sizes comparable.
        evaluated = {entry["step"] for entry in state.log_history if any(key.startswith("eval_") for key in entry)}
        kept = {name: value for name, value in metrics.items() if not name.endswith(_TIMINGS)}
        candidates = [name for name in kept if name.startswith("eval_")]
        # With several evaluation sets there is a call for each, and only one has the objective.
        of_one_set = "eval_runtime" not in metrics
        wanted = self._training and (not of_one_set or self._reporter.finds_objective_in(kept))
        stop = wanted and state.is_world_process_zero and self._reporter.report(len(evaluated), kept, candidates)
        if wanted and torch.distributed.is_available() and torch.distributed.is_initialized():
            verdict = [stop]
            torch.distributed.broadcast_object_list(verdict)
            stop = verdict[0]
        control.should_training_stop |= bool(stop)

    def on_train_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._training = False
