"""Fits y = 3x by gradient descent. Each worker holds a share of the data, and the server adds their gradients."""

import sys

import mxnet  # in the scheduler and the server, this import is the whole program

POINTS = 100

store = mxnet.kv.create("dist_sync")
everything = mxnet.nd.arange(POINTS) * 2 / POINTS - 1
inputs = everything[store.rank :: store.num_workers]
slope = mxnet.nd.zeros(1)
store.init("slope", slope)
store.set_optimizer(mxnet.optimizer.SGD(learning_rate=float(sys.argv[1])))
for _ in range(20):
    store.push("slope", (2 * (slope * inputs - 3 * inputs) * inputs).sum() / POINTS)
    store.pull("slope", out=slope)
print(f"loss={((slope * everything - 3 * everything) ** 2).mean().asscalar()}")
