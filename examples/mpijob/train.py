"""Fits y = 3x by gradient descent. Each rank holds a share of the data."""

import os
import sys

from mpi4py import MPI

POINTS = 100

rate = float(sys.argv[1])
world = MPI.COMM_WORLD
inputs = [2 * index / POINTS - 1 for index in range(world.rank, POINTS, world.size)]
slope = 0.0
for _ in range(20):
    slope -= rate * world.allreduce(sum(2 * (slope * x - 3 * x) * x for x in inputs)) / POINTS
loss = world.allreduce(sum((slope * x - 3 * x) ** 2 for x in inputs)) / POINTS
workers = world.gather(os.environ["WORKER"])
if world.rank == 0:
    print("the ranks ran on", *workers)
    print(f"loss={loss}")
