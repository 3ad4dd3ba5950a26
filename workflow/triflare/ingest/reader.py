"""What a format's reader gives: a header, row metadata and raw samples, all as the file has them.

A row holds one baseline at one time in one window. On its own UVW, every format has
V = exp(+2 pi i (u l + v m + w (n - 1))); they differ in which way the UVW point.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from triflare.core.hands import SEARCHED_HANDS
from triflare.ingest.frames import Field


class Antenna(NamedTuple):
    name: str
    xyz_m: NDArray[np.float64]  # (3,) ITRF; NaN if unknown
    diameter_m: float  # NaN or 0 if unknown


@dataclass(frozen=True)
class Window:
    """The channels and polarisations of a row, in the file's order."""

    freq_hz: NDArray[np.float64]  # (channel,)
    width_hz: NDArray[np.float64]  # (channel,) of either sign
    hands: tuple[str | None, ...]  # (polarisation,) None for one that has no name here

    @property
    def searched_hands(self) -> set[str]:
        return {hand for hand in SEARCHED_HANDS if hand in self.hands}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.freq_hz), len(self.hands)


@dataclass(frozen=True)
class Header:
    telescope: str
    antennas: dict[int, Antenna]  # by the number that rows use
    windows: dict[int, Window]
    fields: dict[int, Field]
    n_rows: int
    rows_at_once: int = 65_536  # the longest range whose metadata is read in one call
    uvw_reversed: bool = False  # whether the format's UVW are usually antenna 1 minus antenna 2
    column: str = ""  # of a Measurement Set: the one that is read
    numbers_scans: bool = False  # whether its rows state their scan
    unit: str = ""  # of the visibilities, as the file states it
    sums_hands: bool = False  # whether it states that I is XX + YY, and not their mean
    cross_hands_conjugated: bool = False  # whether its XY is U - iV, as pyuvdata has it


class Rows(NamedTuple):
    """Metadata of some rows, each (row,) unless stated."""

    time_s: NDArray[np.float64]  # centre, UTC, from MJD 0
    antenna1: NDArray[np.integer]
    antenna2: NDArray[np.integer]
    window: NDArray[np.integer]
    field: NDArray[np.integer]
    scan: NDArray[np.integer]
    state: NDArray[np.integer]
    flagged: NDArray[np.bool_]
    uvw_m: NDArray[np.float64]  # (row, 3)

    def select(self, which: NDArray | slice) -> "Rows":
        return Rows._make(np.asarray(column)[which] for column in self)


class RawSamples(NamedTuple):
    """Consecutive rows as C-contiguous (row, channel, polarisation), valid until the next read."""

    data: NDArray[np.complex64]
    flags: NDArray[np.bool_]
    weights: NDArray[np.float32]  # may have one channel, which then stands for all


class FitsGroups(NamedTuple):
    """Consecutive UVFITS rows as they lie on disk: big-endian real, imaginary and weight."""

    words: NDArray[np.uint32]  # (row, parameters and then 3 a sample)
    n_parameters: int
    n_polarisations: int


def unpack(samples: RawSamples | FitsGroups) -> RawSamples:
    """As plain arrays, for what the kernel that sums them does not do."""
    if isinstance(samples, RawSamples):
        return samples
    words, n_parameters, n_polarisations = samples
    values = words[:, n_parameters:].view(">f4").reshape(len(words), -1, n_polarisations, 3)
    data = values[..., :2].astype(np.float32, order="C").view(np.complex64)[..., 0]
    weights = values[..., 2].astype(np.float32, order="C")
    return RawSamples(data, weights <= 0, weights)


class Reader(Protocol):
    """One open file, for one thread."""

    @property
    def header(self) -> Header: ...

    def read_rows(self, start: int, stop: int, picks: NDArray[np.int64] | None = None) -> Rows:
        """Rows start to stop, or those of them at the offsets `picks`."""

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples | FitsGroups]:
        """Rows start to stop, all of the shape of `window`, in pieces that suit the file."""

    def close(self) -> None: ...


def clean_name(text: str) -> str:
    """Without the padding of a fixed-width field."""
    return text.partition("\0")[0].strip()


def number_antennas(numbers: Iterable[int], antennas: list[Antenna]) -> dict[int, Antenna]:
    """Key antennas by number, and make blank or repeated names distinct."""
    names = [clean_name(antenna.name) for antenna in antennas]
    return {
        int(number): antenna._replace(
            name=name if name and names.count(name) == 1 else f"{name}#{number}"
        )
        for number, name, antenna in zip(numbers, names, antennas, strict=True)
    }
