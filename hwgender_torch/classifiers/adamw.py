"""torch's AdamW step without `torch.optim.Optimizer`, whose first use imports the compiler.

That is some 900 modules, which each job of a sweep would pay for in a launcher's fresh process.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class AdamW(nn.Module):
    """Its state is a module's, so it is saved and restored as plain tensors."""

    def __init__(self, weights: Iterable[Tensor], learning_rate: float, decay: float) -> None:
        super().__init__()
        self.weights, self.learning_rate, self.decay = list(weights), learning_rate, decay
        for index, weight in enumerate(self.weights):
            self.register_buffer(f"mean_{index}", torch.zeros_like(weight))
            self.register_buffer(f"square_{index}", torch.zeros_like(weight))
            self.register_buffer(f"steps_{index}", torch.zeros((), device=weight.device))

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        state = list(self.buffers())
        with torch.no_grad():
            adamw(
                self.weights,
                # The fused kernel pairs elements by their place in memory.
                [gradient.contiguous() for gradient in gradients],
                exp_avgs=state[0::3],
                exp_avg_sqs=state[1::3],
                max_exp_avg_sqs=[],
                state_steps=state[2::3],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )
