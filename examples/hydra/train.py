"""Descends a bowl, with the settings that Hydra composes from config.yaml and the command line."""

import logging

import hydra
from omegaconf import DictConfig


@hydra.main(config_path=".", config_name="config", version_base=None)  # type: ignore[untyped-decorator]
def main(config: DictConfig) -> None:
    logging.info("optimiser: %s", config.optim)
    position, velocity = 3.0, 0.0
    for _ in range(config.steps):
        gradient = 2 * position if config.optim.name == "sgd" else (1 if position > 0 else -1)
        velocity = config.optim.momentum * velocity + gradient
        position -= config.optim.lr * velocity
    logging.info("loss=%g", position**2)


main()
