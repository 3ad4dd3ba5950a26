"""The visibilities of one point source, in the sky or near the ground."""

import math

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.visibilities import EARTH_RAD_S, SPEED_OF_LIGHT_M_S, Setup, Visibilities


def polarisation_shares(setup: Setup, polarised: float = 0.0) -> NDArray[np.float64]:
    """(polarisation,): 1 + polarised in XX or RR, 1 - polarised in YY or LL, 0 in cross hands."""
    first, second = 1 + polarised, 1 - polarised
    shares = {"I": 1.0, "XX": first, "RR": first, "YY": second, "LL": second}
    return np.array([shares.get(name, 0.0) for name in setup.polarisations])


def sweep_of_step_m(
    antennas_m: NDArray[np.float64], setup: Setup, steps: slice = slice(None)
) -> NDArray[np.float64]:
    """(step, antenna, 3): how far the Earth's turn moves each antenna's uvw during a step."""
    dec_rad = setup.phase_centre_rad[steps, 1]
    pole = np.column_stack([np.zeros_like(dec_rad), np.cos(dec_rad), np.sin(dec_rad)])
    return np.cross((EARTH_RAD_S * setup.step_s[steps, None] * pole)[:, None], antennas_m)


def add_point_source(
    vis: Visibilities,
    flux: NDArray[np.floating],
    path_m: NDArray[np.float64],
    bandwidth_hz: NDArray[np.float64],
    response: NDArray[np.complexfloating] | None = None,
    first_step: int = 0,
    sweep_m: NDArray[np.float64] | None = None,
) -> None:
    """Add a source in place, where it has flux and the sample is not missing.

    flux: (channel, polarisation, step), counted from `first_step`.
    path_m: (step, antenna), how much nearer the source is than the phase centre's wavefront.
    bandwidth_hz: (channel,) over which the fringes are averaged; 0 for no smearing.
    response: (antenna,) voltage with which each antenna receives the source.
    sweep_m: (step, antenna) change of the path over which the fringes are averaged in time.
    """
    if response is None:
        response = np.ones(vis.setup.n_antennas, np.complex64)
    _add_fringes(
        vis.data,
        vis.weight,
        first_step,
        np.array(flux, np.float32, order="C"),
        path_m / SPEED_OF_LIGHT_M_S,
        np.zeros((0, 0)) if sweep_m is None else sweep_m / SPEED_OF_LIGHT_M_S,
        vis.setup.freq_hz,
        bandwidth_hz,
        response.astype(np.complex64),
    )


@kernel
def pair_products(voltage: NDArray[np.complex64], products: NDArray[np.complex64]) -> None:
    """Fill (baseline,) with conj(voltage[i]) voltage[j]."""
    start = 0
    for i in range(len(voltage) - 1):
        left, later, row = np.conj(voltage[i]), voltage[i + 1 :], products[start:]
        for j in range(len(later)):
            row[j] = left * later[j]
        start += len(later)


@kernel
def _fill_coherence(turns: NDArray[np.float64], coherence: NDArray[np.float32]) -> None:
    """(baseline,) sinc of the turns of phase across a sample, from those of each antenna."""
    angle = np.pi * turns
    sine, cosine = np.sin(angle), np.cos(angle)
    baseline = 0
    for i in range(len(angle)):
        for j in range(i + 1, len(angle)):
            apart = angle[j] - angle[i]
            sinc = (sine[j] * cosine[i] - cosine[j] * sine[i]) / apart
            coherence[baseline] = sinc if abs(apart) > 1e-4 else 1.0
            baseline += 1


@kernel
def _add_fringes(
    data: NDArray[np.complex64],
    weight: NDArray[np.float32],
    first_step: int,
    flux: NDArray[np.float32],
    delay_s: NDArray[np.float64],
    sweep_s: NDArray[np.float64],
    freq_hz: NDArray[np.float64],
    bandwidth_hz: NDArray[np.float64],
    response: NDArray[np.complex64],
) -> None:
    n_channels, n_polarisations, n_steps = flux.shape
    voltage = np.empty_like(response)
    fringes = np.empty(data.shape[3], np.complex64)
    coherence = np.empty(data.shape[3], np.float32)
    in_time = np.ones(data.shape[3], np.float32)
    for step in range(n_steps):
        coherence_hz = -1.0
        for channel in range(n_channels):
            if not flux[channel, :, step].any():
                continue
            if bandwidth_hz[channel] != coherence_hz:
                coherence_hz = bandwidth_hz[channel]
                _fill_coherence(delay_s[step] * coherence_hz, coherence)
            if len(sweep_s):
                _fill_coherence(sweep_s[step] * freq_hz[channel], in_time)
            for antenna in range(len(voltage)):
                turns = delay_s[step, antenna] * freq_hz[channel]
                angle = np.float32(2 * np.pi * (turns - np.rint(turns)))
                voltage[antenna] = response[antenna] * complex(math.cos(angle), math.sin(angle))
            pair_products(voltage, fringes)
            for polarisation in range(n_polarisations):
                where = channel, polarisation, first_step + step
                row, present, level = data[where], weight[where], flux[channel, polarisation, step]
                for b in range(len(row)):
                    scale = level * coherence[b] * in_time[b] * np.float32(present[b] > 0)
                    row[b] += complex(scale * fringes[b].real, scale * fringes[b].imag)
