"""An experiment's results in matplotlib."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._optional import require
from ._space import text_of
from ._table import ranked
from ._trial import Trial

if TYPE_CHECKING:
    from ._experiment import Experiment

Panel = Callable[[Any], None]  # draws on one Axes

_COLUMNS = 3
_PANEL_INCHES = (4.2, 3.0)
_MOST_SLICES = 12
_DONE, _OTHER, _BEST = "tab:blue", "0.65", "tab:red"


def _literally(text: str) -> str:
    return text.replace("$", r"\$")


class _Results:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        best = experiment.best
        self.best = best.name if best else None
        self.metric = _literally(experiment._metric)
        finished = [each for each in experiment.trials() if each.state in ("Succeeded", "EarlyStopped")]
        self.trials = [each for each in finished if not each.invalidated and math.isfinite(_value(each))]

    @functools.cached_property
    def importance(self) -> tuple[dict[str, float], bool]:
        return self.experiment._importance()

    def scatter(self, axes: Any, trials: list[Trial], place: Callable[[Trial], Any]) -> None:
        groups: dict[tuple[str, str], list[Trial]] = {}
        for trial in trials:
            if trial.name == self.best:
                look = ("best", _BEST)
            elif trial.state == "EarlyStopped":
                look = ("stopped early", _OTHER)
            else:
                look = ("completed", _DONE) if "rankKey" in trial.resource["status"] else ("infeasible", "tab:orange")
            groups.setdefault(look, []).append(trial)
        for (label, colour), group in groups.items():
            places, values = [place(each) for each in group], [_value(each) for each in group]
            axes.scatter(places, values, s=18, color=colour, label=label, zorder=3 + (colour == _BEST))
        self.label_values(axes, [_value(each) for each in trials])

    def label_values(self, axes: Any, values: list[float]) -> None:
        axes.set_ylabel(self.metric)
        if values and min(values) > 0 and max(values) > 100 * min(values):
            axes.set_yscale("log")


def _value(trial: Trial) -> float:
    return math.nan if trial.value is None else trial.value


def _history(results: _Results) -> list[Panel]:
    def draw(axes: Any) -> None:
        results.scatter(axes, results.trials, lambda trial: trial.number)
        leaders: list[Trial] = []
        for trial in ranked(results.trials):  # best first, so each earlier one led until then
            if not leaders or trial.number < leaders[0].number:
                leaders.insert(0, trial)
        if leaders:
            numbers = [*(each.number for each in leaders), results.trials[-1].number]
            axes.step(numbers, [_value(each) for each in (*leaders, leaders[-1])], where="post", color=_BEST, lw=1)
        axes.set(title="History", xlabel="trial")
        axes.locator_params(axis="x", integer=True)
        axes.legend(fontsize="small")

    return [draw] if results.trials else []


def _slices(results: _Results) -> list[Panel]:
    def draw(entry: Mapping[str, Any], axes: Any) -> None:
        name = entry["name"]
        trials = [each for each in results.trials if name in each.params]
        if "list" in entry["feasibleSpace"]:
            texts = list(dict.fromkeys([*entry["feasibleSpace"]["list"], *(text_of(t.params[name]) for t in trials)]))
            results.scatter(axes, trials, lambda trial: texts.index(text_of(trial.params[name])))
            axes.set_xticks(range(len(texts)), [_literally(text[:20]) for text in texts])
            axes.set_xlim(-0.5, len(texts) - 0.5)
        else:
            results.scatter(axes, trials, lambda trial: trial.params[name])
            if trials and entry["feasibleSpace"].get("distribution", "").startswith("log"):
                axes.set_xscale("log")
        axes.set_xlabel(_literally(name))

    entries = results.experiment._spec.get("parameters", []) if results.trials else []
    if len(entries) > _MOST_SLICES:
        entries = sorted(entries, key=lambda entry: -results.importance[0].get(entry["name"], 0))[:_MOST_SLICES]
    return [functools.partial(draw, entry) for entry in entries]


def _importance(results: _Results) -> list[Panel]:
    shares, unsure = results.importance

    def draw(axes: Any) -> None:
        names = list(shares)[:_MOST_SLICES][::-1]
        axes.barh(list(map(_literally, names)), [100 * shares[name] for name in names], color=_DONE)
        axes.set(title="Importance (unsure)" if unsure else "Importance", xlabel=f"share in {results.metric} (%)")

    return [draw] if shares else []


def _curves(results: _Results) -> list[Panel]:
    curves = [each for each in results.experiment._request("GET", "/curves")["curves"] if len(each["steps"]) > 1]

    def draw(axes: Any) -> None:
        drawn: list[float] = []
        for curve in curves:
            best, values = curve["trial"] == results.best, list(map(float, curve["values"]))
            colour = _BEST if best else _DONE if curve["state"] == "Succeeded" else _OTHER
            axes.plot(curve["steps"], values, color=colour, lw=1.8 if best else 0.7, zorder=2 + best)
            drawn += filter(math.isfinite, values)
        results.label_values(axes, drawn)
        axes.set(title="Curves", xlabel="step")

    return [draw] if curves else []


_KINDS = {"history": _history, "importance": _importance, "curves": _curves, "slices": _slices}


def _nothing(kind: str, axes: Any) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, f"Too few results yet for {kind}", ha="center")


def figure(experiment: Experiment, kinds: Sequence[str] | None) -> Any:
    for kind in kinds or ():
        if kind not in _KINDS:
            raise ValueError(f"there is no plot {kind!r}; choose from {', '.join(_KINDS)}")
    pyplot = require("matplotlib.pyplot")
    results = _Results(experiment)
    panels: list[Panel] = []
    for kind in kinds or _KINDS:
        panels += _KINDS[kind](results) or ([functools.partial(_nothing, kind)] if kinds else [])
    panels = panels or [functools.partial(_nothing, "a plot")]
    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    whole = pyplot.figure(figsize=(_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows), layout="constrained")
    for position, panel in enumerate(panels, 1):
        panel(whole.add_subplot(rows, columns, position))
    if "matplotlib_inline" in sys.modules and "inline" in pyplot.get_backend():
        pyplot.close(whole)  # a notebook would show it twice: as open, and as the cell's value
    return whole
