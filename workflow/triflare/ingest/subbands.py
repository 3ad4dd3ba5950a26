"""The finest sub-bands of a search: how many, and which channels each takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.ingest.settings import IngestSettings

_CABLE_DELAY_S = 200e-9  # what uncalibrated antennas are allowed to differ by
_TURNS_PER_SUBBAND = 0.35  # a phase ramp this long keeps 81% of the amplitude
_BEAM_RADIUS = 0.6  # half the primary beam's full width, in wavelengths / diameter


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
        radius = np.radians(settings.field_of_view_deg / 2) or (
            _BEAM_RADIUS * SPEED_OF_LIGHT_M_S / freq_hz[0] / dish_diameter_m
        )
        n_bands = _count_subbands(width_hz.sum(), antenna_xyz_m, np.fmin(radius, np.pi / 2))
    starts = _cut(freq_hz, width_hz, n_bands)
    sizes = np.diff(starts, append=len(freq_hz))
    lower, upper = freq_hz - width_hz / 2, freq_hz + width_hz / 2
    centre = np.add.reduceat(freq_hz * width_hz, starts) / np.add.reduceat(width_hz, starts)
    return Subbands(
        np.repeat(np.arange(len(starts)), sizes),
        np.where(sizes == 1, freq_hz[starts], centre),
        np.where(sizes == 1, width_hz[starts], upper[starts + sizes - 1] - lower[starts]),
    )


def _count_subbands(bandwidth_hz: float, antenna_xyz_m: NDArray, radius_rad: float) -> int:
    """Enough for a source at the field's edge on the median baseline, as far as cost allows."""
    n_antennas = len(antenna_xyz_m)
    fewest = 64 if n_antennas <= 12 else 16  # narrow-band interference shows in them
    most = 128 if n_antennas < 40 else 64 if n_antennas < 64 else 32 if n_antennas <= 256 else 16
    first, second = antenna_pairs(n_antennas)
    lengths_m = np.linalg.norm(antenna_xyz_m[first] - antenna_xyz_m[second], axis=1)
    lengths_m = lengths_m[lengths_m > 0]
    if not len(lengths_m):
        return most
    delay_s = np.median(lengths_m) * np.sin(radius_rad) / SPEED_OF_LIGHT_M_S + _CABLE_DELAY_S
    needed = 2 ** np.ceil(np.log2(bandwidth_hz * delay_s / _TURNS_PER_SUBBAND))
    return int(np.clip(needed, fewest, most))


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
