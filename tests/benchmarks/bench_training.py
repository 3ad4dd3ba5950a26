"""One stage of the dropout search: the stacked trainer against a plain PyTorch loop."""

import copy
import os
import time
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from triflare.train.labels import draw_targets
from triflare.train.metrics import confusion_matrix, mcc
from triflare.train.samples import LabelledFeatures
from triflare.train.settings import TrainSettings
from triflare.train.trainer import train_models

RATES = np.linspace(0.02, 0.5, 10).tolist()
SOFT_LABEL_STD = 0.01
CORES = len(os.sched_getaffinity(0))


def draw_samples(rng, n):
    labels = np.arange(n) % 3
    return LabelledFeatures(
        (rng.normal(size=(n, 120)) + 0.3 * labels[:, None]).astype(np.float32), labels
    )


def plain_loop(training, validation, settings, threads):
    """One model after another, with the data already on the device and the fused Adam."""
    torch.set_num_threads(threads)
    inputs = torch.tensor(training.features, device=settings.device)
    held_out = torch.tensor(validation.features, device=settings.device)
    rng = np.random.default_rng(0)
    for rate in RATES:
        widths = 120, *settings.hidden_widths
        layers = [(nn.Linear(a, b), nn.ReLU(), nn.Dropout(rate)) for a, b in pairwise(widths)]
        network = nn.Sequential(*sum(layers, ()), nn.Linear(widths[-1], 3)).to(settings.device)
        adam = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        best = -1, None
        for _ in range(settings.epochs):
            targets = draw_targets(training.labels, SOFT_LABEL_STD, rng)
            targets = torch.tensor(targets, device=settings.device)
            network.train()
            for rows in torch.randperm(len(inputs), device=settings.device).split(64):
                adam.zero_grad()
                nn.functional.cross_entropy(network(inputs[rows]), targets[rows]).backward()
                adam.step()
            with torch.no_grad():
                predicted = network.eval()(held_out).argmax(1).cpu().numpy()
            if (score := mcc(confusion_matrix(validation.labels, predicted))) >= best[0]:
                best = score, copy.deepcopy(network.state_dict())


def stacked(training, validation, settings, threads):
    options = {"rates": RATES, "seed": 0, "features": "benchmark"}
    train_models(
        training, validation, settings, **options, soft_label_std=SOFT_LABEL_STD, threads=threads
    )


def step_us(train, samples, device, threads, epochs):
    """Wall time of one model's Adam step, after a run that compiles and warms up."""
    train(samples[1], samples[1], TrainSettings(epochs=1, device=device), threads)
    start = time.perf_counter()
    train(*samples, TrainSettings(epochs=epochs, device=device), threads)
    n_steps = len(RATES) * epochs * -(-len(samples[0].labels) // 64)
    return 1e6 * (time.perf_counter() - start) / n_steps


def main():
    rng = np.random.default_rng(0)
    samples = draw_samples(rng, 12_000), draw_samples(rng, 1500)
    cases = [("cpu", threads, 4) for threads in sorted({1, min(CORES, 4)})]
    cases += [("cuda", 1, 20)] if torch.cuda.is_available() else []
    print(f"{len(RATES)} models of 120-128-64-32-3, batch 64; microseconds a model and step")
    print(f"{'device':8}{'threads':>8}{'plain':>10}{'stacked':>10}{'speed-up':>10}{'target':>8}")
    for device, threads, target in cases:
        plain = min(step_us(plain_loop, samples, device, n, epochs=2) for n in {1, threads})
        ours = step_us(stacked, samples, device, threads, epochs=10 if device == "cpu" else 200)
        print(f"{device:8}{threads:8}{plain:10.1f}{ours:10.1f}{plain / ours:9.1f}x{target:7}x")
    if not torch.cuda.is_available():
        print("No GPU here, so none was measured.")


if __name__ == "__main__":
    main()
