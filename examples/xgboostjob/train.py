"""Fits y = 3x with boosted trees. Each rank holds a share of the data, and the master also runs the tracker."""

import os
import sys

import numpy as np
import xgboost

address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
tracker = xgboost.RabitTracker(n_workers=size, host_ip=address, port=port) if rank == 0 else None
if tracker:
    tracker.start()
with xgboost.collective.CommunicatorContext(dmlc_tracker_uri=address, dmlc_tracker_port=port, dmlc_retry=10):
    inputs = np.arange(rank, 100, size) / 50 - 1
    data = xgboost.DMatrix(inputs.reshape(-1, 1), label=3 * inputs)
    history: dict[str, dict[str, list[float]]] = {}
    settings = {"eta": float(sys.argv[1]), "nthread": 1}
    xgboost.train(settings, data, 20, evals=[(data, "all")], evals_result=history, verbose_eval=False)
if tracker:
    tracker.wait_for()
print(f"loss={history['all']['rmse'][-1] ** 2}")
