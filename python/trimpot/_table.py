"""Trials as rows."""

from __future__ import annotations

from typing import Any

from ._optional import require
from ._trial import Trial

_TIMES = ("startTime", "completionTime")
_ORDER = ("name", "state", *_TIMES, "param", "metric", "number", "rank", "cost", "revision", "invalidated", "attribute")


def ranked(trials: list[Trial]) -> list[Trial]:
    """Those that can be the optimum, best first, as the service orders them."""
    ranking = [trial for trial in trials if "rankKey" in trial.resource["status"]]
    return sorted(ranking, key=lambda trial: (trial.resource["status"]["rankKey"], trial.number))


def rows(trials: list[Trial]) -> list[dict[str, Any]]:
    ranks = {trial.name: rank for rank, trial in enumerate(ranked(trials), 1)}
    return [
        {
            "name": trial.name,
            "state": trial.state,
            **{time: trial.resource["status"].get(time) for time in _TIMES},
            **{f"param.{name}": value for name, value in trial.params.items()},
            **{f"metric.{name}": value for name, value in trial.metrics.items()},
            "number": trial.number,
            "rank": ranks.get(trial.name),
            "cost": trial.cost,
            "revision": trial.revision,
            "invalidated": trial.invalidated,
            **{f"attribute.{name}": value for name, value in trial.attributes.items()},
        }
        for trial in trials
    ]


def dataframe(trials: list[Trial]) -> Any:
    pandas = require("pandas")
    plain = [name for name in _ORDER if name not in ("param", "metric", "attribute")]
    frame = pandas.DataFrame(rows(trials)) if trials else pandas.DataFrame(columns=plain)
    for time in _TIMES:
        frame[time] = pandas.to_datetime(frame[time], utc=True)
    frame["rank"] = frame["rank"].astype("Int64")
    return frame[sorted(frame.columns, key=lambda column: _ORDER.index(column.partition(".")[0]))]
