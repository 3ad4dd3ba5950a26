"""Training in PyTorch: the whole stack takes each step at once, as a CUDA graph on a GPU."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from triflare.train.stack import ADAM_DECAYS, Epoch, Stack, split_layers

_WARM_UP_STEPS = 3


class TorchStepper:
    """A step reads and writes only tensors that keep their address, so a graph can replay it."""

    def __init__(self, stack: Stack, device: str) -> None:
        self._widths, self._batch_size, self._device = stack.widths, stack.batch_size, device
        self._inputs = torch.tensor(stack.training_inputs, device=device)
        self._validation = torch.tensor(stack.validation_inputs, device=device)
        self._state = torch.tensor(stack.state, device=device)
        self._step = torch.zeros(1, dtype=torch.int64, device=device)
        self._counting = torch.arange(stack.batch_size * sum(stack.widths), device=device)
        self._draws: list[torch.Tensor] = []  # the fields of Epoch, each with a model axis first
        self._graph: torch.cuda.CUDAGraph | None = None

    def run_epoch(self, draw: Callable[[int], Epoch]) -> NDArray[np.int64]:
        self._upload([draw(model) for model in range(self._state.shape[1])])
        if self._device == "cuda" and self._graph is None:
            self._graph = self._capture()
        self._step.zero_()
        n_full, remainder = divmod(len(self._inputs), self._batch_size)
        for _ in range(n_full):
            if self._graph is None:
                self._take_step(self._batch_size)
            else:
                self._graph.replay()
        if remainder:
            self._take_step(remainder)
        logits = forward(self._validation, *split_layers(self._state[0], self._widths))
        return logits.argmax(-1).cpu().numpy()

    def read_state(self) -> NDArray[np.float32]:
        return self._state.cpu().numpy()

    def _upload(self, epochs: list[Epoch]) -> None:
        fields = [torch.from_numpy(np.stack(field)) for field in zip(*epochs, strict=True)]
        if not self._draws:
            self._draws = [torch.empty_like(field, device=self._device) for field in fields]
        for resident, field in zip(self._draws, fields, strict=True):
            resident.copy_(field)

    def _capture(self) -> torch.cuda.CUDAGraph:
        """Record one step, after the warm-up on a side stream that capture needs."""
        n = min(self._batch_size, len(self._inputs))
        before = self._state.clone()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_STEPS):
                self._step.zero_()
                self._take_step(n)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self._take_step(n)
        self._state.copy_(before)
        return graph

    def _take_step(self, n: int) -> None:
        order, targets, mask_pool, mask_starts, adam = self._draws
        values, mean, square = self._state.unbind()
        hidden = self._widths[1:-1]
        rows = self._step * self._batch_size + self._counting[:n]
        window = mask_starts.index_select(1, self._step) + self._counting[: n * sum(hidden)]
        masks = mask_pool.gather(1, window).split([n * width for width in hidden], dim=1)

        layers = zip(*split_layers(values, self._widths), strict=True)
        leaves = [view.detach().requires_grad_() for layer in layers for view in layer]
        logits = forward(
            self._inputs[order.index_select(1, rows)],
            leaves[::2],
            leaves[1::2],
            [mask.unflatten(1, (n, -1)) for mask in masks],
        )
        loss = (targets.index_select(1, rows) * logits.log_softmax(-1)).sum() / -n
        gradient = torch.cat([part.flatten(1) for part in torch.autograd.grad(loss, leaves)], 1)

        size, epsilon = adam.index_select(1, self._step).unbind(-1)
        mean.lerp_(gradient, 1 - ADAM_DECAYS[0])
        square.lerp_(gradient.square(), 1 - ADAM_DECAYS[1])
        values.addcdiv_(size * mean, square.sqrt() + epsilon, value=-1)
        self._step.add_(1)


def forward(
    values: torch.Tensor, weights: list, biases: list, masks: list | None = None
) -> torch.Tensor:
    for layer in range(len(weights) - 1):
        values = (values @ weights[layer] + biases[layer]).clip(min=0)
        if masks:
            values = values * masks[layer]
    return values @ weights[-1] + biases[-1]
