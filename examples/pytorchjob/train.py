"""Fits y = 3x by gradient descent. Each rank holds a share of the data."""

import sys

import torch
import torch.distributed as distributed

torch.set_num_threads(1)
distributed.init_process_group("gloo")  # reads MASTER_ADDR, MASTER_PORT, RANK and WORLD_SIZE
rank, size = distributed.get_rank(), distributed.get_world_size()
inputs = (torch.arange(rank, 100, size) / 50 - 1).unsqueeze(1)
layer = torch.nn.Linear(1, 1, bias=False)
torch.nn.init.zeros_(layer.weight)
model = torch.nn.parallel.DistributedDataParallel(layer)
optimizer = torch.optim.SGD(model.parameters(), lr=float(sys.argv[1]))
for _ in range(20):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(inputs), 3 * inputs).backward()
    optimizer.step()
loss = torch.nn.functional.mse_loss(layer(inputs), 3 * inputs).detach() / size
distributed.all_reduce(loss)
print(f"loss={loss.item()}")
distributed.destroy_process_group()
