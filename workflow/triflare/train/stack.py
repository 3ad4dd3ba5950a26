"""Networks of one shape that take each Adam step together, in PyTorch.

With layers this small, dispatching an operation costs as much as computing it. So every tensor has
a model axis first, the chain rule is written out in place of autograd, and a GPU replays a whole
epoch as one CUDA graph.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch.optim.adam import adam

from triflare.train.settings import TrainSettings


class Stack:
    """An epoch reads and writes only tensors that keep their address, so a graph can replay it."""

    def __init__(
        self,
        parameters: Sequence[NDArray[np.float32]],
        adam_state: Sequence[NDArray[np.float32]],
        training_inputs: NDArray[np.float32],
        validation_inputs: NDArray[np.float32],
        settings: TrainSettings,
        device: str,
    ) -> None:
        """`parameters` are each layer's weights (model, output, input) and biases (model, output,
        1) in turn. `adam_state` is the two moments of all of them laid end to end, and the count
        of steps taken. Inputs are (sample, input)."""
        self._settings, self._device = settings, device
        self._flat = torch.tensor(np.concatenate(parameters, axis=None), device=device)
        self._flat_gradient = torch.empty_like(self._flat)
        self._parameters = _unflatten(self._flat, parameters)
        self._gradients = _unflatten(self._flat_gradient, parameters)
        self._adam_state = [torch.tensor(array, device=device) for array in adam_state]
        self._inputs = torch.tensor(training_inputs, device=device)
        self._validation = torch.tensor(validation_inputs, device=device)
        self._draws: list[torch.Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None

    def run_epoch(
        self, order: NDArray[np.int64], targets: NDArray[np.float32], masks: NDArray[np.float32]
    ) -> None:
        """Train on the samples in `order`, whose `targets` are (class, sample) in that order.

        `masks` are dropout factors (model, row, sample of a batch). In step s the hidden unit u
        takes row s + u, which gives each unit new ones for a fraction of the random numbers.
        """
        draws = [torch.from_numpy(array) for array in (order, targets, masks)]
        if self._graph is not None:
            for resident, draw in zip(self._draws, draws, strict=True):
                resident.copy_(draw)
            return self._graph.replay()
        self._draws = [draw.to(self._device) for draw in draws]
        self._take_steps()
        if self._device == "cuda":  # that epoch was the warm-up that recording needs
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._take_steps()

    def classify_validation(self) -> NDArray[np.int64]:
        """(model, sample) the likeliest class, without dropout."""
        logits = [self._forward(part)[-1] for part in self._validation.split(256)]
        return torch.cat(logits, dim=2).cpu().numpy().argmax(1)

    def read_parameters(self) -> tuple[NDArray[np.float32], ...]:
        return tuple(tensor.cpu().numpy() for tensor in self._parameters)

    def read_adam_state(self) -> tuple[NDArray[np.float32], ...]:
        return tuple(tensor.cpu().numpy() for tensor in self._adam_state)

    @torch.inference_mode()
    def _take_steps(self) -> None:
        order, targets, masks = self._draws
        size, widths = self._settings.batch_size, list(self._settings.hidden_widths)
        batches = zip(self._inputs[order].split(size), targets.split(size, dim=1), strict=True)
        means, squares, counts = ([tensor] for tensor in self._adam_state)
        for step, (inputs, target) in enumerate(batches):
            window = masks[:, step : step + sum(widths), : len(inputs)].split_with_sizes(widths, 1)
            self._backward(self._forward(inputs, window), target, window)
            adam(
                [self._flat],
                [self._flat_gradient],
                means,
                squares,
                [],
                counts,
                fused=True,
                lr=self._settings.learning_rate,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0,
                amsgrad=False,
                maximize=False,
            )

    def _forward(
        self, inputs: torch.Tensor, masks: Sequence[torch.Tensor] = ()
    ) -> list[torch.Tensor]:
        """Every layer's values (model, unit, sample): h' = max(m (W h + b), 0), then the logits."""
        weights, biases = self._parameters[::2], self._parameters[1::2]
        layers = [inputs.T.expand(weights[0].shape[0], -1, -1)]
        for layer in range(len(weights) - 1):
            values = torch.baddbmm(biases[layer], weights[layer], layers[-1])
            layers.append((values.mul_(masks[layer]) if masks else values).relu_())
        return [*layers, torch.baddbmm(biases[-1], weights[-1], layers[-1])]

    def _backward(
        self, layers: list[torch.Tensor], targets: torch.Tensor, masks: Sequence[torch.Tensor]
    ) -> None:
        """The gradient of the batch's mean cross-entropy. It uses `layers` up.

        By the logits it is e = (softmax(logits) - targets) / samples. By the weights from the
        layer h below it is e h^T, and that layer's own e is m sign(h) W^T e.
        """
        error = layers.pop().softmax(1).sub_(targets).div_(targets.shape[1])
        for layer, below in reversed(list(enumerate(layers))):
            torch.bmm(error, below.mT, out=self._gradients[2 * layer])
            torch.sum(error, 2, keepdim=True, out=self._gradients[2 * layer + 1])
            if layer:
                error = torch.bmm(self._parameters[2 * layer].mT, error)
                error.mul_(masks[layer - 1]).mul_(below.sign_())


def _unflatten(flat: torch.Tensor, like: Sequence[NDArray]) -> list[torch.Tensor]:
    parts = flat.split([array.size for array in like])
    return [part.view(array.shape) for part, array in zip(parts, like, strict=True)]


@contextmanager
def cpu_threads(threads: int) -> Iterator[None]:
    """Also flushes denormal numbers to 0. A dead unit's moments decay to such, which are slow."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
