"""Which trials a search makes: time filters in blocks, levels of sub-bands, dispersion measures.

The list depends on the observation and the settings alone, so a search gives the same scores
however it is split over threads or jobs.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.visibilities import Setup
from triflare.detect.methods import METHODS
from triflare.detect.settings import DetectSettings
from triflare.filters.bank import TimeFilter, TrialSeries

COARSE_LEVEL_GROUPS = 4  # levels of up to this many groups get the eigenvalue and dedispersed sums
_OCTAVES_IN_BLOCK = 3
# A small array can afford the dense bank, and needs more steps to measure its noise.
_SMALL_ARRAY_ANTENNAS = 48
_SMALL_ARRAY_BLOCK_BINS = 128
_LARGE_ARRAY_BLOCK_BINS = 64


@dataclass(frozen=True)
class Block:
    """Trials that are filtered together, and share one measurement of the noise."""

    scan: range
    series: tuple[TrialSeries, ...]

    @property
    def keeps_drift(self) -> bool:
        return bool(keeps_drift(self.filters[0], len(self.scan)))

    @cached_property
    def edges(self) -> NDArray[np.intp]:
        """Series s has the trials edges[s]:edges[s + 1]."""
        return np.cumsum([0, *(len(each.starts) for each in self.series)])

    @cached_property
    def filters(self) -> NDArray[np.int64]:
        """(series, field of TimeFilter)."""
        return np.array([each.time_filter for each in self.series])

    @property
    def starts(self) -> NDArray[np.int64]:
        """(trial,) the first step of each pulse."""
        return np.concatenate(
            [np.arange(s.starts.start, s.starts.stop, s.starts.step) for s in self.series]
        )

    @property
    def reach(self) -> range:
        """The steps that the trials read, which may run past the scan."""
        reaches = [each.reach for each in self.series]
        return range(min(r.start for r in reaches), max(r.stop for r in reaches))


class SubbandGroup(NamedTuple):
    """2^level neighbouring sub-bands, averaged before the closure product."""

    level: int
    first_band: int
    stop_band: int

    @property
    def bands(self) -> slice:
        return slice(self.first_band, self.stop_band)


def keeps_drift(filters: NDArray[np.int64], scan_steps: int | NDArray[np.int64]) -> NDArray:
    """Which of (..., field of TimeFilter) are to fit a line, in a scan too short to fix one.

    The steady sky's drift then passes the filter, and is counted as noise. But unlike noise it is
    much the same in all sub-bands and polarisations, so their scores are averaged, not added.
    """
    return (filters[..., -1] > 0) & (scan_steps == 2)


def list_blocks(setup: Setup, settings: DetectSettings) -> list[Block]:
    blocks = []
    small = setup.n_antennas <= _SMALL_ARRAY_ANTENNAS
    block_bins = _SMALL_ARRAY_BLOCK_BINS if small else _LARGE_ARRAY_BLOCK_BINS
    time_filters = METHODS[settings.method].time_filters
    for scan in (scan for scan in setup.scans if len(scan) > 1):
        bank = time_filters(len(scan), settings.max_width_steps, dense=small)
        for _, filters in groupby(bank, lambda f: (f.width.bit_length() - 1) // _OCTAVES_IN_BLOCK):
            blocks += _split_scan(scan, list(filters), block_bins)
    return blocks


def list_levels(n_bands: int, settings: DetectSettings) -> list[list[SubbandGroup]]:
    """The pyramid, from single sub-bands to the whole band."""
    n_levels = (n_bands - 1).bit_length() + 1 if METHODS[settings.method].averages_subbands else 1
    return [
        [
            SubbandGroup(level, band, min(band + 2**level, n_bands))
            for band in range(0, n_bands, 2**level)
        ]
        for level in range(n_levels)
    ]


def list_dms(setup: Setup, settings: DetectSettings) -> NDArray[np.float64]:
    """(dm,) from 0 up. Neighbours differ in their sweep across the band by one step, or by the
    smearing in the lowest sub-band once that is longer. No sweep outlasts the longest scan."""
    sweep = _sweep_steps_per_dm(setup)
    if not METHODS[settings.method].dedisperses or sweep == 0:
        return np.zeros(1)
    highest = min(settings.dm_max, max(map(len, setup.scans)) / sweep)
    top_to_bottom = 1 - (setup.freq_hz[0] / setup.freq_hz[-1]) ** 2
    dms = [0.0]
    while (highest - dms[-1]) * sweep > 0.5:
        smearing = dms[-1] * 2 * setup.bandwidth_hz[0] / setup.freq_hz[0] / top_to_bottom
        dms.append(min(highest, dms[-1] + max(1 / sweep, smearing)))
    return np.array(dms)


def tries_dm(
    setup: Setup, dms: NDArray[np.float64], index: int, bin_steps: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which filters are tried at dms[index]: each needs a trial for every bin of sweep."""
    if index == 0:
        return np.ones(len(bin_steps), bool)
    previous, sweep = np.rint(dms[index - 1 : index + 1] * _sweep_steps_per_dm(setup))
    return sweep // bin_steps > previous // bin_steps


def delay_steps(setup: Setup, dm: float, step: int | NDArray[np.int64]) -> NDArray[np.float64]:
    """(band, ...) how many steps after the top of the band a pulse at `step` arrives."""
    return np.divide.outer(dispersion_delay_s(setup, dm), setup.step_s[step])


def _sweep_steps_per_dm(setup: Setup) -> float:
    return float(np.ptp(dispersion_delay_s(setup, 1.0)) / np.median(setup.step_s))


def _split_scan(scan: range, filters: list[TimeFilter], block_bins: int) -> list[Block]:
    """Blocks of equal length, each a whole number of the widest filter's bins."""
    n_blocks = -(-len(scan) // (block_bins * filters[0].bin_steps))
    unit = filters[-1].bin_steps
    cuts = [scan.start + len(scan) * index // n_blocks // unit * unit for index in range(n_blocks)]
    blocks = []
    for start, stop in zip(cuts, [*cuts[1:], scan.stop], strict=True):
        series = (
            TrialSeries(f, range(start, min(stop, scan.stop - f.width + f.bin_steps), f.bin_steps))
            for f in filters
        )
        blocks.append(Block(scan, tuple(series)))
    return blocks
