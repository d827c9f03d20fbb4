"""Fits a small network with a Tegel activation, on several processes: torchrun --nproc-per-node 2 train_ddp.py

Every process loads the kernels. One of them compiles, and the others wait for the cache.
"""

import argparse
import os
from collections.abc import Callable

import torch
import torch.distributed as dist
from torch import nn

BETA = 1.5
STEPS = 60


class Network(nn.Module):
    def __init__(self, activation: Callable[[torch.Tensor, float], torch.Tensor]) -> None:
        super().__init__()
        self.hidden, self.last, self.activation = nn.Linear(5, 33), nn.Linear(33, 1), activation

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.last(self.activation(self.hidden(x), BETA))
        return y


def train(model: nn.Module, x: torch.Tensor) -> list[float]:
    """Teaches it a fixed function of x, and returns the losses."""
    target = x[:, :1].sin() + x[:, 1:2] * x[:, 2:3]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x), target)
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    return losses


def samples() -> torch.Tensor:
    return torch.randn(240, 5, generator=torch.Generator().manual_seed(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", action="store_true", help="use a GPU for each process, and NCCL")
    parser.add_argument("--init-method", default="env://", help="how the processes find each other")
    parser.add_argument("--save", help="where to put the weights")
    options = parser.parse_args()

    rank, processes = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    device = f"cuda:{os.environ['LOCAL_RANK']}" if options.cuda else "cpu"
    if options.cuda:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if options.cuda else "gloo", options.init_method, rank=rank, world_size=processes)

    from swish import swish

    torch.default_generator.manual_seed(0)
    network = Network(swish).to(device)
    losses = train(nn.parallel.DistributedDataParallel(network), samples()[rank::processes].to(device))
    print(f"process {rank}: the loss went from {losses[0]:.3f} to {losses[-1]:.3f}")
    if options.save and rank == 0:
        torch.save(network.state_dict(), options.save)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
