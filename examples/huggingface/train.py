"""Trains a tiny BERT from scratch with Hugging Face's Trainer, to tell whether a sequence starts with an odd token."""

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    EvalPrediction,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
)


def sequences(count: int) -> list[dict[str, torch.Tensor]]:
    return [{"input_ids": tokens, "labels": tokens[0] % 2} for tokens in torch.randint(1, 9, (count, 4))]


def accuracy(prediction: EvalPrediction) -> dict[str, float]:
    return {"accuracy": (prediction.predictions.argmax(-1) == prediction.label_ids).mean()}


[arguments] = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
torch.manual_seed(arguments.seed)
config = BertConfig(vocab_size=9, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
model = BertForSequenceClassification(config)
Trainer(model, arguments, train_dataset=sequences(64), eval_dataset=sequences(32), compute_metrics=accuracy).train()
