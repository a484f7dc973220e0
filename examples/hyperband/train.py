"""Trains a small neural network on scikit-learn's digits. A promoted trial continues from its parent's checkpoint."""

import argparse
import os
import pickle
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.001)
parser.add_argument("--width", type=int, default=64)
parser.add_argument("--epochs", type=int, default=9, help="in all, with the parent's")
arguments = parser.parse_args()

if parent := os.environ.get("TRIMPOT_PARENT_DIR"):
    done, network = pickle.loads(Path(parent, "network.pickle").read_bytes())
    print(f"continuing after epoch {done}")
else:
    done, network = 0, MLPClassifier([arguments.width], learning_rate_init=arguments.lr, batch_size=32, random_state=0)

images, labels = load_digits(return_X_y=True)
train_images, test_images, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)
for _ in range(done, arguments.epochs):
    network.partial_fit(train_images, train_labels, classes=range(10))
Path(os.environ.get("TRIMPOT_TRIAL_DIR", "."), "network.pickle").write_bytes(pickle.dumps((arguments.epochs, network)))
print(f"accuracy={network.score(test_images, test_labels):.4f}")
