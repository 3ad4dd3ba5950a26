"""The finest sub-bands of a search: how many, and which channels each takes."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs, count_baselines
from triflare.core.geometry import half_power_radius_rad
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.ingest.settings import IngestSettings

_KEPT = 0.9  # of a source's coherent amplitude at the half-power radius
_WIDEST_HZ = 12.5e6  # keeps as much on a baseline with 20 ns of uncalibrated delay
_MOST_FOR_DELAYS = 64  # sub-bands; a band that needs more has had its delays set with care
_MOST_SAMPLES = 1 << 20  # sub-bands times baselines, which the search's cost follows
_MOST_SUBBANDS = 256
_EVEN_SURCHARGE = 1.5  # how many more sub-bands it is worth to have them all alike
_SAMPLED_BASELINES, _DIRECTIONS = 4096, 6


@dataclass(frozen=True)
class Subbands:
    of_channel: NDArray[np.int64]  # (channel,) never descending
    freq_hz: NDArray[np.float64]  # (band,)
    bandwidth_hz: NDArray[np.float64]  # (band,) from lower to upper edge


def plan_subbands(
    freq_hz: NDArray[np.float64],
    width_hz: NDArray[np.float64],
    antenna_xyz_m: NDArray[np.float64],
    dish_diameter_m: float,
    settings: IngestSettings,
) -> Subbands:
    """Group ascending channels into sub-bands of like bandwidth, none across a large gap."""
    n_bands = settings.subbands
    if not n_bands:
        radius_rad = np.radians(settings.field_of_view_deg / 2) or half_power_radius_rad(
            freq_hz.mean(), dish_diameter_m
        )
        n_bands = _count_subbands(freq_hz, width_hz, antenna_xyz_m, np.fmin(radius_rad, np.pi / 2))
    starts = _cut(freq_hz, width_hz, n_bands)
    sizes = np.diff(starts, append=len(freq_hz))
    lower, upper = freq_hz - width_hz / 2, freq_hz + width_hz / 2
    centre = np.add.reduceat(freq_hz * width_hz, starts) / np.add.reduceat(width_hz, starts)
    return Subbands(
        np.repeat(np.arange(len(starts)), sizes),
        np.where(sizes == 1, freq_hz[starts], centre),
        np.where(sizes == 1, width_hz[starts], upper[starts + sizes - 1] - lower[starts]),
    )


def _count_subbands(
    freq_hz: NDArray, width_hz: NDArray, antenna_xyz_m: NDArray, radius_rad: float
) -> int:
    """The fewest that keep a source at `radius_rad`, as far as cost allows; all alike if cheap."""
    n_channels, n_antennas, channel_hz = len(freq_hz), len(antenna_xyz_m), float(width_hz.mean())
    fewest = 64 if n_antennas <= 12 else 16  # narrow-band interference shows in them
    most = int(np.clip(_MOST_SAMPLES // count_baselines(n_antennas), fewest, _MOST_SUBBANDS))
    delay_s = _delays_s(antenna_xyz_m, radius_rad)
    widest = max(int(_WIDEST_HZ / channel_hz), n_channels // _MOST_FOR_DELAYS)
    sizes = range(2, min(n_channels // fewest, widest) + 1)
    size = 1 + bisect_left(sizes, True, key=lambda n: _kept(delay_s, channel_hz, n) < _KEPT)
    needed = -(-n_channels // size)

    # Sub-bands are alike if their number of channels divides every run between gaps.
    gaps = np.flatnonzero(np.diff(freq_hz) > (size + 1.001) * channel_hz) + 1
    common = int(np.gcd.reduce([n_channels, *gaps]))
    even = [n_channels // n for n in range(common, 0, -1) if common % n == 0]
    if needed > most:
        return max((n for n in even if most / _EVEN_SURCHARGE <= n <= most), default=most)
    return next((n for n in even if needed <= n <= min(most, _EVEN_SURCHARGE * needed)), needed)


def _delays_s(antenna_xyz_m: NDArray, radius_rad: float) -> NDArray[np.float64]:
    """(baseline, direction) delays of sources around the centre, with the array seen face on."""
    xyz_m = antenna_xyz_m[np.isfinite(antenna_xyz_m).all(axis=1)]
    first, second = antenna_pairs(len(xyz_m))
    baseline_m = (xyz_m[second] - xyz_m[first])[:: 1 + len(first) // _SAMPLED_BASELINES]
    if not baseline_m.any():
        return np.empty((0, _DIRECTIONS))
    plane = np.linalg.eigh(baseline_m.T @ baseline_m).eigenvectors[:, 1:]
    angle = np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
    offsets = plane @ [np.sin(angle), np.cos(angle)] * np.sin(radius_rad)
    return baseline_m @ offsets / SPEED_OF_LIGHT_M_S


def _kept(delay_s: NDArray[np.float64], channel_hz: float, n_channels: int) -> float:
    """The share of a source's coherent amplitude that survives averaging, in its worst direction.

    Averaging n channels of width w leaves sinc(n w t) of it on a baseline with delay t, where the
    file's own channels had left sinc(w t). The share is the ratio of their means over baselines.
    """
    if not delay_s.size:
        return 0.0
    before, after = (np.sinc(n * channel_hz * delay_s).sum(axis=0) for n in (1, n_channels))
    return float(np.min(after / before))


def _cut(freq_hz: NDArray, width_hz: NDArray, n_bands: int) -> NDArray[np.int64]:
    """The first channel of each sub-band."""
    if n_bands >= len(freq_hz):
        return np.arange(len(freq_hz))
    spacing = np.diff(freq_hz)
    gap = np.round(spacing - (width_hz[1:] + width_hz[:-1]) / 2)
    widest = np.argsort(-gap, kind="stable")[: n_bands - 1]
    large = gap[widest] > 1.001 * max(width_hz.sum() / n_bands, np.median(spacing))
    groups = np.split(width_hz, np.sort(widest[large]) + 1)

    group_hz = np.round([group.sum() for group in groups])
    sizes, shares = np.array([len(group) for group in groups]), np.ones(len(groups), int)
    for _ in range(n_bands - len(groups)):
        shares[np.argmax(np.where(shares < sizes, group_hz / shares, 0))] += 1

    is_start = []
    for group, share in zip(groups, shares, strict=True):
        # 0.499: a channel centred on a boundary falls to one side whatever the rounding.
        band = np.floor((np.cumsum(group) - 0.499 * group) * share / group.sum())
        is_start.append(np.diff(band, prepend=-1) > 0)
    return np.flatnonzero(np.concatenate(is_start))
