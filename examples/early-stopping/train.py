"""Trains a small neural network on scikit-learn's handwritten digits, and prints its accuracy after each epoch."""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.001)
parser.add_argument("--width", type=int, default=64)
arguments = parser.parse_args()

images, labels = load_digits(return_X_y=True)
train_images, test_images, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)
network = MLPClassifier([arguments.width], learning_rate_init=arguments.lr, batch_size=16, random_state=0)
for _ in range(81):
    network.partial_fit(train_images, train_labels, classes=range(10))
    print(f"accuracy={network.score(test_images, test_labels):.4f}")
