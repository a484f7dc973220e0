"""Fits a small network to a sine with Lightning. It logs as any Lightning script does, and knows nothing of Trimpot."""

import argparse

import lightning
import torch
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--batch-size", type=int, default=16)
parser.add_argument("--logs", default="logs")
arguments = parser.parse_args()


class Model(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.network = torch.nn.Sequential(torch.nn.Linear(1, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))

    def loss(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return torch.nn.functional.mse_loss(self.network(batch[0]), batch[1])

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        loss = self.loss(batch)
        self.log("train_loss", loss, on_step=False, on_epoch=True, prog_bar=True)
        return loss

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        self.log("val_loss", self.loss(batch), prog_bar=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=arguments.lr)


def sine(count: int) -> DataLoader:
    inputs = torch.rand(count, 1) * 6 - 3
    return DataLoader(TensorDataset(inputs, inputs.sin()), batch_size=arguments.batch_size)


lightning.seed_everything(0)
logger = CSVLogger(arguments.logs, name="", version="", flush_logs_every_n_steps=1)
trainer = lightning.Trainer(max_epochs=9, logger=logger, callbacks=[TQDMProgressBar()], enable_checkpointing=False)
trainer.fit(Model(), sine(128), sine(32))
