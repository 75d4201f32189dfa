"""The article's free-matrix learner as a PyTorch loop, as written and repaired.

As written, ReLU and top-k stop the gradient of most pairs for good. The repaired form has no
top-k, and clamps the weights in place of the ReLU. Both get the threshold that is best on the
truth, found outside the timing.
"""

import time

import numpy as np
import torch

from graphst_jax.recovery.metrics import best_f1
from graphst_jax.recovery.metro.linear import StepPairs

_BATCH, _KEPT = 256, 4
_RATE, _DECAY, _LAST_RATE = 0.01, 0.997, 1e-4
_STEPS_PER_CHECK = 50


def train_until(
    pairs: StepPairs, truth: np.ndarray, *, repaired: bool, f1: float, cap: float
) -> tuple[float, float]:
    """Seconds and best F1, once F1 reaches `f1` or the time reaches `cap`."""
    torch.manual_seed(0)
    inputs, targets = map(torch.from_numpy, pairs[:2])
    matrix = torch.nn.Parameter(torch.empty(truth.shape))
    torch.nn.init.kaiming_uniform_(matrix, a=2.23)
    optimizer = torch.optim.Adam([matrix], _RATE, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: max(_DECAY**step, _LAST_RATE / _RATE)
    )

    def adjacency() -> torch.Tensor:
        if repaired:
            matrix.data.clamp_(min=0)
            return matrix
        largest, columns = matrix.relu().topk(_KEPT, dim=1)
        return torch.zeros_like(matrix).scatter(1, columns, largest)

    seconds = reached = 0.0
    while reached < f1 and seconds < cap:
        started = time.perf_counter()
        for _ in range(_STEPS_PER_CHECK):
            rows = torch.randint(len(inputs), (_BATCH,))
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(inputs[rows] @ adjacency(), targets[rows]).backward()
            optimizer.step()
            schedule.step()
        seconds += time.perf_counter() - started
        reached = max(reached, best_f1(adjacency().detach().numpy(), truth))
    return seconds, reached
