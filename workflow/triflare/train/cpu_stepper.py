"""Training on the CPU: a model's whole epoch is one compiled call that stays in the cache.

With layers this small, a framework spends longer dispatching operations than computing them.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, zero_vectors
from triflare.train.matrices import multiply, transpose
from triflare.train.stack import ADAM_DECAYS, Epoch, Stack

# These two keep every number out of the denormal range, where many processors crawl.
_LOWEST_LOGIT = np.float32(-30)
_GRADIENT_FLOOR = np.float32(1e-15)
_ZERO = np.float32(0)
_MEAN_GAIN, _SQUARE_GAIN = (np.float32(1 - decay) for decay in ADAM_DECAYS)


class CpuStepper:
    """Shares the stack's models between threads."""

    def __init__(self, stack: Stack, threads: int) -> None:
        self._stack = stack
        self._threads = threads
        _, n_models, n_parameters = stack.state.shape
        self._state = _aligned_rows(3 * n_models, n_parameters).reshape(stack.state.shape)
        self._state[:] = stack.state

    def run_epoch(self, draw: Callable[[int], Epoch]) -> NDArray[np.int64]:
        models = range(len(self._state[0]))
        with ThreadPoolExecutor(self._threads) as pool:
            return np.array(list(pool.map(lambda model: self._train(model, draw(model)), models)))

    def read_state(self) -> NDArray[np.float32]:
        return self._state

    def _train(self, model: int, epoch: Epoch) -> NDArray[np.int64]:
        stack, widths = self._stack, np.array(self._stack.widths)
        values, mean, square = self._state[:, model]
        units, errors = _aligned_rows(2, stack.batch_size * sum(stack.widths))
        gradient, transposed = _aligned_rows(2, len(values))
        _run_epoch(
            (values, mean, square),
            (units, errors, gradient, transposed),
            widths,
            stack.batch_size,
            stack.training_inputs,
            *epoch,
        )
        logits = _infer(values, widths, stack.batch_size, stack.validation_inputs, units)
        return logits.argmax(1)


def _aligned_rows(n_rows: int, size: int) -> NDArray[np.float32]:
    return zero_vectors(n_rows, -(-size // LANES)).reshape(n_rows, -1)[:, :size]


@kernel
def _run_epoch(
    state: tuple,
    scratch: tuple,
    widths: NDArray,
    batch_size: int,
    inputs: NDArray,
    order: NDArray,
    targets: NDArray,
    mask_pool: NDArray,
    mask_starts: NDArray,
    adam: NDArray,
) -> None:
    values, mean, square = state
    units, errors, gradient, _ = scratch  # units and their errors are (layer, sample, unit)
    for step in range(len(adam)):
        first = step * batch_size
        n = min(batch_size, len(order) - first)
        _gather(inputs, order[first : first + n], units)
        masks = mask_pool[mask_starts[step] :]
        logits = _forward(values, widths, n, units, masks)
        error = _matrix(errors, n * widths.sum() - logits.size, n, widths[-1])
        _softmax_error(logits, targets[first : first + n], error)
        _backward(values, widths, n, masks, *scratch)
        _adam_step(values, mean, square, gradient, adam[step, 0], adam[step, 1])


@kernel
def _infer(
    values: NDArray, widths: NDArray, batch_size: int, inputs: NDArray, units: NDArray
) -> NDArray:
    """(sample, class) logits without dropout."""
    logits = np.empty((len(inputs), widths[-1]), np.float32)
    keep_all = np.ones(len(units), np.float32)
    for first in range(0, len(inputs), batch_size):
        rows = np.arange(first, min(first + batch_size, len(inputs)))
        _gather(inputs, rows, units)
        found = _forward(values, widths, len(rows), units, keep_all)
        for sample, unit in np.ndindex(found.shape):
            logits[first + sample, unit] = found[sample, unit]
    return logits


@kernel
def _gather(inputs: NDArray, rows: NDArray, units: NDArray) -> None:
    for sample in range(len(rows)):
        source, target = inputs[rows[sample]], units[sample * inputs.shape[1] :]
        for unit in range(len(source)):
            target[unit] = source[unit]


@kernel
def _matrix(flat: NDArray, start: int, rows: int, columns: int) -> NDArray:
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def _forward(values: NDArray, widths: NDArray, n: int, units: NDArray, masks: NDArray) -> NDArray:
    """Fill in the layers above the input; return the (sample, class) logits."""
    parameter = below = np.int64(0)
    for layer in range(1, len(widths)):
        n_in, n_out = widths[layer - 1], widths[layer]
        above = below + n * n_in
        weights = _matrix(values, parameter, n_in + 1, n_out)
        out = _matrix(units, above, n, n_out)
        multiply(units[below:], n_in, np.int64(1), weights[:n_in], out)
        for sample in range(n):
            for unit in range(n_out):
                out[sample, unit] += weights[n_in, unit]
        if layer < len(widths) - 1:
            hidden, mask = units[above:], masks[above - n * widths[0] :]
            for unit in range(n * n_out):
                hidden[unit] = mask[unit] * (hidden[unit] if hidden[unit] > 0 else _ZERO)
        parameter, below = parameter + weights.size, above
    return out


@kernel
def _softmax_error(logits: NDArray, targets: NDArray, errors: NDArray) -> None:
    """The derivative of the batch's mean cross-entropy by the logits."""
    n, n_classes = targets.shape
    for sample in range(n):
        top, total = logits[sample, 0], _ZERO
        for unit in range(n_classes):
            top = max(top, logits[sample, unit])
        for unit in range(n_classes):
            errors[sample, unit] = np.exp(max(logits[sample, unit] - top, _LOWEST_LOGIT))
            total += errors[sample, unit]
        for unit in range(n_classes):
            errors[sample, unit] = (errors[sample, unit] / total - targets[sample, unit]) / n


@kernel
def _backward(
    values: NDArray,
    widths: NDArray,
    n: int,
    masks: NDArray,
    units: NDArray,
    errors: NDArray,
    gradient: NDArray,
    transposed: NDArray,
) -> None:
    parameter, above = len(values), n * (widths.sum() - widths[-1])
    for layer in range(len(widths) - 1, 0, -1):
        n_in, n_out = widths[layer - 1], widths[layer]
        parameter, below = parameter - (n_in + 1) * n_out, above - n * n_in
        error = _matrix(errors, above, n, n_out)
        slope = _matrix(gradient, parameter, n_in + 1, n_out)
        multiply(units[below:], np.int64(1), n_in, error, slope[:n_in])
        for unit in range(n_out):
            slope[n_in, unit] = 0
        for sample in range(n):
            for unit in range(n_out):
                slope[n_in, unit] += error[sample, unit]
        if layer > 1:
            weights = _matrix(values, parameter, n_in, n_out)
            flipped = _matrix(transposed, np.int64(0), n_out, n_in)
            transpose(weights, flipped)
            multiply(errors[above:], n_out, np.int64(1), flipped, _matrix(errors, below, n, n_in))
            hidden, back, mask = units[below:], errors[below:], masks[below - n * widths[0] :]
            for unit in range(n * n_in):
                back[unit] *= mask[unit] * np.float32(hidden[unit] > 0)
        above = below


@kernel
def _adam_step(
    values: NDArray, mean: NDArray, square: NDArray, gradient: NDArray, size: float, epsilon: float
) -> None:
    for index in range(len(values)):
        slope = gradient[index] + _GRADIENT_FLOOR
        new_mean = mean[index] + _MEAN_GAIN * (slope - mean[index])
        new_square = square[index] + _SQUARE_GAIN * (slope * slope - square[index])
        mean[index], square[index] = new_mean, new_square
        values[index] -= size * new_mean / (np.sqrt(new_square) + epsilon)
