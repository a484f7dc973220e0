"""What an experiment shows of itself, when printed or as a notebook cell's value."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

from . import _status
from ._table import ranked

if TYPE_CHECKING:
    from ._experiment import Experiment

_LEADERS = 5


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _title(experiment: Experiment) -> str:
    resource = experiment._refresh()
    return f"{_status.state(resource)}, {_status.headline(resource)}"


def as_text(experiment: Experiment) -> str:
    lines = [f"{experiment.name}: {_title(experiment)}"]
    if best := experiment.best:
        lines += [f"  {name} = {_short(value)}" for name, value in best.params.items()]
    return "\n".join(lines + [each["message"] for each in experiment.advice()])


def _leaders_table(experiment: Experiment) -> str:
    best = experiment.best
    if not best:
        return ""
    leaders = [best, *(trial for trial in ranked(experiment.trials()) if trial.name != best.name)][:_LEADERS]
    metrics = list(dict.fromkeys(name for trial in leaders for name in trial.metrics))
    parameters = list(dict.fromkeys(name for trial in leaders for name in trial.params))
    rows = [("th", ["trial", *metrics, *parameters])] + [
        ("td", [each.name, *(each.metrics.get(n, "") for n in metrics), *(each.params.get(n, "") for n in parameters)])
        for each in leaders
    ]
    cells = ("".join(f"<{tag}>{escape(_short(cell))}</{tag}>" for cell in row) for tag, row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def as_html(experiment: Experiment) -> str:
    link = f'<a href="{escape(experiment.url)}" target="_blank">dashboard</a>'
    advice = "".join(f"<li>{escape(each['message'])}</li>" for each in experiment.advice())
    heading = f"<p><b>{experiment.name}</b>: {escape(_title(experiment))} ({link})</p>"
    return f"<div>{heading}{_leaders_table(experiment)}{advice and f'<ul>{advice}</ul>'}</div>"
