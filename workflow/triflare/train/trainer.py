"""The one trainer: a stack of networks that differ only in their dropout rate."""

import hashlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.classify.model import Model
from triflare.core import products
from triflare.core.candidates import CLASSES
from triflare.core.device import choose_device, require_torch
from triflare.core.errors import InputError
from triflare.train.labels import draw_targets
from triflare.train.metrics import confusion_matrix, mcc
from triflare.train.samples import LabelledFeatures
from triflare.train.settings import TrainSettings

CHECKPOINT_EVERY_S = 20.0
_log = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """How far a training has come."""

    fingerprint: str  # of the samples and settings, so that no other training resumes from it
    epoch: int
    parameters: tuple[NDArray[np.float32], ...]  # this and the next are as in Stack
    adam_state: tuple[NDArray[np.float32], ...]
    best_parameters: tuple[NDArray[np.float32], ...]
    best_mcc: NDArray[np.float64]  # (model,)
    best_epoch: NDArray[np.int64]  # (model,)


def train_models(
    training: LabelledFeatures,
    validation: LabelledFeatures,
    settings: TrainSettings,
    *,
    rates: Sequence[float],
    seed: int,
    features: str,
    soft_label_std: float | None = None,
    checkpoint: str | Path | None = None,
    threads: int = 1,
    progress: bool = False,
) -> tuple[Model, ...]:
    """Train one model for each dropout rate, and keep each at its best validation MCC.

    All start from the same weights and see the same batches. Labels are hard unless
    `soft_label_std` is given. `features` names the feature vector. The `checkpoint` file lets an
    interrupted call resume, and is removed at the end.
    """
    require_torch("training")
    from triflare.train.stack import Stack, cpu_threads

    if not (np.isfinite(training.features).all() and np.isfinite(validation.features).all()):
        raise InputError("the training samples hold features that are not finite")
    rates = [float(rate) for rate in rates]
    recipe = replace(settings, device="auto"), rates, seed, soft_label_std
    fingerprint = _fingerprint(training, validation, recipe)
    widths = (training.features.shape[1], *settings.hidden_widths, len(CLASSES))
    done = _resume(checkpoint, fingerprint) or _start(fingerprint, widths, len(rates), seed)

    mean = training.features.mean(0, dtype=float).astype(np.float32)
    spread = training.features.std(0, dtype=float).astype(np.float32)
    scale = np.where(spread > 0, spread, np.float32(1))
    training_inputs, validation_inputs = (
        np.ascontiguousarray((part.features - mean) / scale, np.float32)
        for part in (training, validation)
    )
    device = choose_device(settings.device)
    _log.info("Training %d model(s) on the device %s", len(rates), device)
    stack = Stack(
        done.parameters, done.adam_state, training_inputs, validation_inputs, settings, device
    )

    saved_at = time.monotonic()
    for epoch in tqdm(range(done.epoch, settings.epochs), "training", disable=not progress):
        draws = _draw_epoch(training.labels, settings, soft_label_std, rates, epoch, seed)
        with cpu_threads(threads):
            stack.run_epoch(*draws)
            predicted = stack.classify_validation()
        done.epoch, done.parameters = epoch + 1, stack.read_parameters()
        scores = mcc(np.array([confusion_matrix(validation.labels, row) for row in predicted]))
        better = scores >= done.best_mcc
        for best, present in zip(done.best_parameters, done.parameters, strict=True):
            best[better] = present[better]
        done.best_mcc[better], done.best_epoch[better] = scores[better], done.epoch
        if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            products.save(checkpoint, replace(done, adam_state=stack.read_adam_state()))
            saved_at = time.monotonic()
    if checkpoint:
        Path(checkpoint).unlink(missing_ok=True)

    return tuple(
        Model(
            weights=tuple(layer[model].T.copy() for layer in done.best_parameters[::2]),
            biases=tuple(layer[model, :, 0] for layer in done.best_parameters[1::2]),
            dropout=rate,
            input_mean=mean,
            input_scale=scale,
            features=features,
            epoch=int(done.best_epoch[model]),
            validation_mcc=float(done.best_mcc[model]),
        )
        for model, rate in enumerate(rates)
    )


def _fingerprint(training: LabelledFeatures, validation: LabelledFeatures, recipe: object) -> str:
    digest = hashlib.sha256(repr(recipe).encode())
    for part in (training, validation):
        digest.update(part.features.tobytes() + part.labels.tobytes())
    return digest.hexdigest()


def _resume(path: str | Path | None, fingerprint: str) -> Checkpoint | None:
    """The saved progress of this very training, if there is any."""
    if not (path and Path(path).exists()):
        return None
    saved = products.load(path, Checkpoint)
    if saved.fingerprint != fingerprint:
        return None
    _log.info("Resuming after epoch %d", saved.epoch)
    return saved


def _start(fingerprint: str, widths: Sequence[int], n_models: int, seed: int) -> Checkpoint:
    """Weights and biases are uniform within 1 / sqrt(inputs), as in torch.nn.Linear."""
    rng = np.random.default_rng(seed)
    parameters = [
        np.stack([rng.uniform(-1, 1, (n_out, columns)) / n_in**0.5] * n_models, dtype=np.float32)
        for n_in, n_out in pairwise(widths)
        for columns in (n_in, 1)
    ]
    size = sum(parameter.size for parameter in parameters)
    return Checkpoint(
        fingerprint,
        epoch=0,
        parameters=tuple(parameters),
        adam_state=tuple(np.zeros(n, np.float32) for n in (size, size, 1)),
        best_parameters=tuple(parameter.copy() for parameter in parameters),
        best_mcc=np.full(n_models, -np.inf),
        best_epoch=np.zeros(n_models, int),
    )


def _draw_epoch(
    labels: NDArray[np.int64],
    settings: TrainSettings,
    soft_label_std: float | None,
    rates: Sequence[float],
    epoch: int,
    seed: int,
) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float32]]:
    """The arguments of `Stack.run_epoch`, drawn on the CPU so that every device learns alike."""
    rng = np.random.default_rng([seed, epoch + 1])
    order = rng.permutation(len(labels))
    targets = draw_targets(labels[order], soft_label_std, rng).T.copy()
    n_rows = sum(settings.hidden_widths) + len(labels) // settings.batch_size
    chances = rng.random((n_rows, min(settings.batch_size, len(labels))), np.float32)
    rate = np.array(rates, np.float32)[:, None, None]
    return order, targets, np.divide(chances >= rate, 1 - rate, dtype=np.float32)
