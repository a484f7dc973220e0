"""Cross-validates a support vector machine on the handwritten digits that ship with scikit-learn."""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--C", type=float, default=1.0)
parser.add_argument("--gamma", type=float, default=0.01)
arguments = parser.parse_args()

images, labels = load_digits(return_X_y=True)
scores = cross_val_score(SVC(C=arguments.C, gamma=arguments.gamma), images, labels, cv=3)
print(f"accuracy={scores.mean():.4f}")
