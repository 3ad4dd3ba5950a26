"""The one trainer: a stack of networks, each with its own dropout rate and seed."""

import hashlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.classify.model import Model
from triflare.core import products
from triflare.core.candidates import CLASSES
from triflare.core.device import choose_device
from triflare.core.errors import InputError
from triflare.train.labels import draw_targets
from triflare.train.metrics import confusion_matrix, mcc
from triflare.train.samples import Samples
from triflare.train.settings import TrainSettings
from triflare.train.stack import ADAM_DECAYS, ADAM_EPSILON, Epoch, Stack, Stepper, split_layers

CHECKPOINT_EVERY_S = 20.0
_MASK_WINDOWS = 2**14
_log = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """How far a training has come."""

    fingerprint: str  # of the samples and settings, so that no other training resumes from it
    epoch: int
    state: NDArray[np.float32]  # as Stack.state
    best_values: NDArray[np.float32]  # (model, parameter)
    best_mcc: NDArray[np.float64]  # (model,)
    best_epoch: NDArray[np.int64]  # (model,)


def train_models(
    training: Samples,
    validation: Samples,
    settings: TrainSettings,
    *,
    rates: Sequence[float],
    seeds: Sequence[int],
    features: str,
    soft_label_std: float | None = None,
    checkpoint: str | Path | None = None,
    threads: int = 1,
    progress: bool = False,
) -> tuple[Model, ...]:
    """Train one model for each dropout rate and seed, and keep each at its best validation MCC.

    Labels are hard unless `soft_label_std` is given. `features` names the feature vector. The
    `checkpoint` file lets an interrupted call resume, and is removed at the end.
    """
    if not (np.isfinite(training.features).all() and np.isfinite(validation.features).all()):
        raise InputError("the training samples hold features that are not finite")
    members = [(float(rate), int(seed)) for rate, seed in zip(rates, seeds, strict=True)]
    widths = (training.features.shape[1], *settings.hidden_widths, len(CLASSES))
    recipe = replace(settings, device="auto"), members, soft_label_std
    done = _resume(checkpoint, _fingerprint(training, validation, recipe), widths, seeds)

    mean = training.features.mean(0, dtype=float).astype(np.float32)
    spread = training.features.std(0, dtype=float).astype(np.float32)
    scale = np.where(spread > 0, spread, np.float32(1))
    training_inputs, validation_inputs = (
        np.ascontiguousarray((part.features - mean) / scale, np.float32)
        for part in (training, validation)
    )
    stack = Stack(widths, settings.batch_size, training_inputs, validation_inputs, done.state)
    stepper = _make_stepper(stack, settings.device, threads)

    def draw(epoch: int, model: int) -> Epoch:
        return _draw_epoch(training.labels, settings, soft_label_std, epoch, *members[model])

    saved_at = time.monotonic()
    for epoch in tqdm(range(done.epoch, settings.epochs), "training", disable=not progress):
        predicted = stepper.run_epoch(partial(draw, epoch))
        done.epoch, done.state = epoch + 1, stepper.read_state()
        scores = mcc(np.array([confusion_matrix(validation.labels, row) for row in predicted]))
        better = scores >= done.best_mcc
        done.best_values[better] = done.state[0, better]
        done.best_mcc[better], done.best_epoch[better] = scores[better], done.epoch
        if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            products.save(checkpoint, done)
            saved_at = time.monotonic()
    if checkpoint:
        Path(checkpoint).unlink(missing_ok=True)

    weights, biases = split_layers(done.best_values, widths)
    return tuple(
        Model(
            weights=tuple(layer[model] for layer in weights),
            biases=tuple(layer[model, 0] for layer in biases),
            dropout=rate,
            input_mean=mean,
            input_scale=scale,
            features=features,
            epoch=int(done.best_epoch[model]),
            validation_mcc=float(done.best_mcc[model]),
        )
        for model, (rate, _) in enumerate(members)
    )


def _make_stepper(stack: Stack, requested_device: str, threads: int) -> Stepper:
    device = choose_device(requested_device)
    _log.info("Training %d model(s) on the device %s", stack.state.shape[1], device)
    if device == "cuda":
        from triflare.train.torch_stepper import TorchStepper

        return TorchStepper(stack, device)
    from triflare.train.cpu_stepper import CpuStepper

    return CpuStepper(stack, threads)


def _fingerprint(training: Samples, validation: Samples, recipe: object) -> str:
    digest = hashlib.sha256(repr(recipe).encode())
    for part in (training, validation):
        digest.update(part.features.tobytes() + part.labels.tobytes())
    return digest.hexdigest()


def _resume(
    path: str | Path | None, fingerprint: str, widths: tuple[int, ...], seeds: Sequence[int]
) -> Checkpoint:
    """The saved progress of this very training, or else its start."""
    if path and Path(path).exists():
        saved = products.load(path, Checkpoint)
        if saved.fingerprint == fingerprint:
            _log.info("Resuming after epoch %d", saved.epoch)
            return saved
    bounds = np.concatenate([np.full((a + 1) * b, a**-0.5) for a, b in pairwise(widths)])
    state = np.zeros((3, len(seeds), len(bounds)), np.float32)
    state[0] = [np.random.default_rng(seed).uniform(-bounds, bounds) for seed in seeds]
    n = len(seeds)
    return Checkpoint(fingerprint, 0, state, state[0].copy(), np.full(n, -np.inf), np.zeros(n, int))


def _draw_epoch(
    labels: NDArray[np.int64],
    settings: TrainSettings,
    soft_label_std: float | None,
    epoch: int,
    rate: float,
    seed: int,
) -> Epoch:
    """Draws that depend on the model's seed and the epoch alone, not on the rest of the stack."""
    rng = np.random.default_rng([seed, epoch + 1])
    order = rng.permutation(len(labels))
    n_steps = -(-len(labels) // settings.batch_size)
    # Fresh random numbers for each step's masks would cost as much as the step itself.
    pool_size = _MASK_WINDOWS + settings.batch_size * sum(settings.hidden_widths)
    mask_pool = (rng.random(pool_size, np.float32) >= rate) * np.float32(1 / (1 - rate))
    count = epoch * n_steps + np.arange(1, n_steps + 1)
    mean_bias, square_bias = (1 - decay**count for decay in ADAM_DECAYS)
    adam = np.sqrt(square_bias) * [
        settings.learning_rate / mean_bias,
        np.full(n_steps, ADAM_EPSILON),
    ]
    return Epoch(
        order=order,
        targets=draw_targets(labels[order], soft_label_std, rng),
        mask_pool=mask_pool,
        mask_starts=rng.integers(_MASK_WINDOWS, size=n_steps),
        adam=np.ascontiguousarray(adam.T, np.float32),
    )
