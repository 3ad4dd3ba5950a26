"""Draw interference of a named kind, with plausible random parameters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.errors import InputError
from triflare.core.geometry import ground_positions_m
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.inject.emitters import Emitter, RandomBaselines
from triflare.inject.events import Event
from triflare.inject.faults import Fault
from triflare.simulate.arrays import array_of
from triflare.simulate.schedule import mjd_at

EMITTER_KINDS = (
    "narrowband_near",
    "broadband_near",
    "narrowband_horizon",
    "broadband_horizon",
    "narrowband_moving",
    "broadband_moving",
)
FAULT_KINDS = ("gain_jump", "phase_jump", "dropout")
SKY_LIKE_KIND = "broadband_even"  # in uncalibrated data, nothing tells it from a transient
KINDS = (*EMITTER_KINDS, *FAULT_KINDS, "random_baselines", SKY_LIKE_KIND)


def draw_interference(
    rng: np.random.Generator, kind: str, setup: Setup, *, mjd: float, width_s: float, flux: float
) -> Event:
    """`flux` is the rms amplitude over the baselines, in the channels that are lit.

    Faults ignore it: their strength comes from the steady sky. A third of the jumps last to the
    end of the observation.
    """
    when: dict[str, Any] = {"kind": kind, "mjd": mjd, "width_s": width_s}
    if kind not in KINDS:
        raise InputError(f"unknown interference {kind!r}; the kinds are {', '.join(KINDS)}")
    if kind == "random_baselines":
        values = rng.normal(0, np.sqrt(0.5), (setup.shape[3], 2)) @ (1, 1j)
        return RandomBaselines(**when, flux=flux, values=values)
    if kind == "dropout":
        return Fault(**when, factors=_dropout_factors(rng, setup))
    if kind in FAULT_KINDS:
        if rng.random() < 1 / 3:
            start, end = mjd - width_s / 2 / SECONDS_PER_DAY, mjd_at(setup, len(setup.mjd))
            when |= {"mjd": (start + end) / 2, "width_s": (end - start) * SECONDS_PER_DAY}
        return Fault(**when, factors=_jump_factors(rng, kind, setup))
    return _draw_emitter(rng, kind, setup, when | {"flux": flux})


def _draw_emitter(
    rng: np.random.Generator, kind: str, setup: Setup, fields: dict[str, Any]
) -> Emitter:
    band, place = kind.split("_")
    antennas_m = ground_positions_m(array_of(setup).antenna_xyz_m)
    position_m, velocity_m_s = _draw_track(rng, place, antennas_m)
    fields |= {"position_m": position_m, "velocity_m_s": velocity_m_s}
    fields["shape"] = str(rng.choice(["top_hat", "gaussian", "exponential"], p=[0.5, 0.3, 0.2]))
    if kind == SKY_LIKE_KIND:
        return Emitter(**fields, response=np.ones(setup.n_antennas, complex))
    response = _draw_sidelobes(rng, setup.n_antennas)
    if place == "near":
        distance_m = np.linalg.norm(antennas_m - position_m, axis=1)
        shadowed = rng.random(setup.n_antennas) < rng.uniform(0, 0.5)
        response *= np.where(shadowed, rng.uniform(0.05, 0.5, setup.n_antennas), 1) / distance_m
    first, second = antenna_pairs(setup.n_antennas)
    response /= np.mean(np.abs(response[first] * response[second]) ** 2) ** 0.25
    return Emitter(
        **fields,
        **(_draw_narrow_band(rng, setup) if band == "narrowband" else {}),
        response=response,
        smeared=bool(rng.random() < 0.25),
        spectral_index=rng.uniform(-3, 1),
        polarised=rng.uniform(-1, 1),
    )


def _draw_track(
    rng: np.random.Generator, place: str, antennas_m: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Position and velocity: on the site, at the horizon, or of an aircraft or a satellite."""
    radius_m = np.linalg.norm(antennas_m, axis=1).max()
    bearing, heading = (np.array([np.sin(a), np.cos(a), 0]) for a in rng.uniform(0, 2 * np.pi, 2))
    up = np.array([0, 0, 1.0])
    if place == "near":
        return radius_m * log_uniform(rng, 0.1, 3) * bearing + rng.uniform(2, 30) * up, 0 * up
    if place == "moving":
        height_m, speed_m_s = (1e4, 230) if rng.random() < 0.5 else (5.5e5, 7600)
        position_m = height_m * (up + bearing / np.tan(np.radians(rng.uniform(10, 80))))
        return position_m, speed_m_s * heading
    distance_m = max(log_uniform(rng, 3e4, 3e5), 10 * radius_m)
    return distance_m * (bearing + np.radians(rng.uniform(0, 1)) * up), 0 * up


def _draw_sidelobes(rng: np.random.Generator, n_antennas: int) -> NDArray[np.complex128]:
    """Far sidelobes differ from one antenna to the next by 4 to 10 dB rms, and in phase."""
    level = 10 ** (rng.normal(0, rng.uniform(4, 10), n_antennas) / 20)
    return level * np.exp(1j * rng.normal(0, rng.uniform(0, 0.7), n_antennas))


def _draw_narrow_band(rng: np.random.Generator, setup: Setup) -> dict[str, Any]:
    """From one channel to an eighth of the band."""
    n_channels = len(setup.freq_hz)
    n_lit = int(log_uniform(rng, 1, n_channels // 8 + 1))
    first = rng.integers(n_channels - n_lit + 1)
    last = first + n_lit - 1
    return {
        "freq_lo_hz": setup.freq_hz[first] - setup.bandwidth_hz[first] / 2,
        "freq_hi_hz": setup.freq_hz[last] + setup.bandwidth_hz[last] / 2,
    }


def _jump_factors(rng: np.random.Generator, kind: str, setup: Setup) -> NDArray[np.complex128]:
    sign = rng.choice([-1, 1])
    gains = np.ones(setup.n_antennas, complex)
    gains[rng.integers(setup.n_antennas)] = (
        log_uniform(rng, 1.3, 10) ** sign
        if kind == "gain_jump"
        else np.exp(1j * sign * rng.uniform(0.5, np.pi))
    )
    first, second = antenna_pairs(setup.n_antennas)
    return gains[first].conj() * gains[second]


def _dropout_factors(rng: np.random.Generator, setup: Setup) -> NDArray[np.complex128]:
    """Zeros or a lowered amplitude: on all baselines, on some, or on those of some antennas."""
    first, second = antenna_pairs(setup.n_antennas)
    share = rng.uniform(0.1, 0.6)
    antennas = rng.permutation(setup.n_antennas) < share * setup.n_antennas
    choices = [first >= 0, rng.permutation(len(first)) < share * len(first)]
    hit = [*choices, antennas[first] | antennas[second]][rng.integers(3)]
    return np.where(hit, 0 if rng.random() < 0.3 else rng.uniform(0.05, 0.8), 1).astype(complex)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
