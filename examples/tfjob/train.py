"""Fits y = 3x by gradient descent. Each replica holds a share of the data."""

import sys

import tensorflow as tf

POINTS = 100

strategy = tf.distribute.MultiWorkerMirroredStrategy()  # reads TF_CONFIG


def train() -> float:
    context = tf.distribute.get_replica_context()
    inputs = tf.cast(tf.range(context.replica_id_in_sync_group, POINTS, context.num_replicas_in_sync), "float32")
    inputs = inputs * 2 / POINTS - 1
    slope = 0.0
    for _ in range(20):
        gradient = tf.reduce_sum(2 * (slope * inputs - 3 * inputs) * inputs) / POINTS
        slope -= float(sys.argv[1]) * context.all_reduce("SUM", gradient)
    return float(context.all_reduce("SUM", tf.reduce_sum((slope * inputs - 3 * inputs) ** 2) / POINTS))


print(f"loss={strategy.run(train)}")
