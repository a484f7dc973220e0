"""Trains a small neural network on scikit-learn's digits for two more epochs, from the checkpoint if there is one."""

import argparse
import pickle
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--checkpoints", type=Path, default=Path())
arguments = parser.parse_args()

images, labels = load_digits(return_X_y=True)
train_images, test_images, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)
# The checkpoint holds only the weights, since a saved optimiser would keep its old learning rate.
network = MLPClassifier([32], solver="sgd", learning_rate_init=arguments.lr, batch_size=16, random_state=0)
network.partial_fit(train_images[:16], train_labels[:16], classes=range(10))
checkpoint = arguments.checkpoints / "weights.pickle"
if checkpoint.exists():
    network.coefs_, network.intercepts_ = pickle.loads(checkpoint.read_bytes())

for _ in range(2):
    network.partial_fit(train_images, train_labels)
checkpoint.write_bytes(pickle.dumps((network.coefs_, network.intercepts_)))
print(f"loss={log_loss(test_labels, network.predict_proba(test_images)):.4f}")
print(f"accuracy={network.score(test_images, test_labels):.4f}")
