"""Closure sums on a GPU against the CPU kernel: alone, and within the `detect` stage."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from triflare import DetectSettings, plan_observation, score_trials
from triflare.closure.gpu import closure_sums_in_torch
from triflare.closure.sums import closure_sums
from triflare.core.baselines import count_baselines
from triflare.filters.fit import empty_strips
from triflare.simulate.arrays import random_array
from triflare.simulate.schedule import blank_visibilities

ANTENNAS = 64, 128, 256, 512
THREADS = sorted({1, min(4, cores := len(os.sched_getaffinity(0))), cores})
N_TRIALS = 128  # about as many as one call of a search has


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def trial_us(sums, strips, n_antennas, with_eigenvalue, threads):
    """Wall time of a trial, with every thread calling at once. Copies to the GPU count."""
    with ThreadPoolExecutor(threads) as pool:

        def run():
            list(pool.map(lambda _: sums(strips, n_antennas, with_eigenvalue), range(threads)))

        return 1e6 * min(seconds(run) for _ in range(2)) / (threads * N_TRIALS)


def time_sums(rng, n_antennas):
    strips = empty_strips(count_baselines(n_antennas), N_TRIALS)
    strips[:] = rng.standard_normal(strips.shape, np.float32)
    for with_eigenvalue, name in enumerate(("triangles, us", "and eigenvalue, us")):
        for threads in THREADS:
            times = [
                trial_us(sums, strips, n_antennas, bool(with_eigenvalue), threads)
                for sums in (closure_sums, closure_sums_in_torch)
            ]
            show(name, n_antennas, threads, *times)


def time_detect(rng, n_antennas, threads):
    """Noise in 8 sub-bands, long enough for every thread to have a block."""
    array = random_array(rng, n_antennas, 2000)
    vis = blank_visibilities(plan_observation(array, n_steps=max(64, 32 * threads), n_channels=8))
    noise = rng.standard_normal((vis.data.shape[2] + 16, 2 * vis.data.shape[3]), np.float32)
    for shift, index in enumerate(np.ndindex(vis.data.shape[:2])):
        vis.data[index] = noise[shift : shift - 16].view(np.complex64)
    times = [
        seconds(score_trials, vis, DetectSettings(max_width_steps=4, device=each), threads=threads)
        for each in ("cpu", "cuda")
    ]
    return times


def show(name, n_antennas, threads, cpu, gpu):
    print(f"{name:20}{n_antennas:9}{threads:8}{cpu:10.2f}{gpu:10.2f}{cpu / gpu:9.2f}x", flush=True)


def main():
    if not torch.cuda.is_available():
        return print("No GPU here, so nothing was measured.")
    rng = np.random.default_rng(0)
    time_detect(rng, 50, 1)  # compiles and warms up
    print(torch.cuda.get_device_name())
    print(f"{'':20}{'antennas':>9}{'threads':>8}{'CPU':>10}{'GPU':>10}{'speed-up':>10}")
    for n_antennas in ANTENNAS:
        time_sums(rng, n_antennas)
        for threads in THREADS:
            show("detect, s", n_antennas, threads, *time_detect(rng, n_antennas, threads))


if __name__ == "__main__":
    main()
