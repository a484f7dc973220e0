"""Builds the network that ENAS describes, trains it on scikit-learn's digits, and prints its accuracy."""

import argparse
import json

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

Matrix = NDArray[np.float64]
rng = np.random.default_rng(0)


class Layer:
    """A dense layer over the joined outputs of its sources. Output 0 is the image, and output i + 1 is layer i's."""

    def __init__(self, sources: list[int], widths: list[int], units: int, activation: str) -> None:
        self.sources, self.activation = sources, activation
        ends = np.cumsum([widths[source] for source in sources])
        self.splits = ends[:-1]
        self.weights = rng.normal(0, ends[-1] ** -0.5, (ends[-1], units))
        self.bias = np.zeros(units)

    def forward(self, outputs: list[Matrix]) -> Matrix:
        self.input = np.hstack([outputs[source] for source in self.sources])
        output: Matrix = self.input @ self.weights + self.bias
        if self.activation == "tanh":
            output = np.tanh(output)
            self.slope = 1 - output**2
        else:
            self.slope = np.where(output > 0, 1.0, 0.0 if self.activation == "relu" else 1.0)
            output = output * self.slope
        return output

    def backward(self, gradient: Matrix, gradients: list[Matrix]) -> None:
        gradient = gradient * self.slope
        for source, part in zip(self.sources, np.hsplit(gradient @ self.weights.T, self.splits)):
            gradients[source] += part
        self.weights -= 0.1 * self.input.T @ gradient
        self.bias -= 0.1 * gradient.sum(axis=0)


def run(layers: list[Layer], images: Matrix) -> list[Matrix]:
    outputs = [images]
    for layer in layers:
        outputs.append(layer.forward(outputs))
    return outputs


parser = argparse.ArgumentParser(description=__doc__)
for flag in ("--architecture", "--config"):
    parser.add_argument(flag, required=True, type=lambda text: json.loads(text.replace("'", '"')))
arguments = parser.parse_args()

layers, widths = [], arguments.config["input_sizes"]
for index, (operation, *skips) in enumerate(arguments.architecture):
    options = arguments.config["embedding"][str(operation)]["opt_params"]
    sources = [source for source, connected in enumerate(skips) if connected] + [index]
    layers.append(Layer(sources, widths, int(options["units"]), options["activation"]))
    widths.append(int(options["units"]))
layers.append(Layer([len(layers)], widths, arguments.config["output_sizes"][0], "none"))

images, labels = load_digits(return_X_y=True)
train_images, test_images, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)
for _ in range(8):
    for batch in np.array_split(rng.permutation(len(train_labels)), 40):
        outputs = run(layers, train_images[batch])
        odds = np.exp(outputs[-1] - outputs[-1].max(axis=1, keepdims=True))
        gradients = [np.zeros_like(output) for output in outputs]
        gradients[-1] = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[train_labels[batch]]) / len(batch)
        for index in reversed(range(len(layers))):
            layers[index].backward(gradients[index + 1], gradients)
print(f"accuracy={np.mean(run(layers, test_images)[-1].argmax(axis=1) == test_labels):.4f}")
