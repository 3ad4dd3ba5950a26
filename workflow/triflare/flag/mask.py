"""The mask, and visibilities as they are seen through one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import Setup, VisibilitySource

_MOST_NAMED = 6


@dataclass(frozen=True)
class Mask:
    """True where data are left out, in every polarisation."""

    cells: NDArray[np.bool_]  # (band, step) on all baselines
    antennas: NDArray[np.bool_]  # (step, antenna) in all sub-bands

    @classmethod
    def empty(cls, setup: Setup) -> "Mask":
        n_bands, _, n_steps, _ = setup.shape
        return cls(np.zeros((n_bands, n_steps), bool), np.zeros((n_steps, setup.n_antennas), bool))

    @classmethod
    def merge(cls, parts: Sequence["Mask"]) -> "Mask":
        cells, antennas = zip(*((part.cells, part.antennas) for part in parts), strict=True)
        return cls(np.any(cells, axis=0), np.any(antennas, axis=0))

    def describe(self, setup: Setup) -> str:
        """A line for each kind of thing that is masked."""
        lines = []
        if len(steps := np.flatnonzero(self.cells.any(axis=0))):
            low_mhz, high_mhz = setup.edges_hz[:, self.cells.any(axis=1)] / 1e6
            lines.append(
                f"Masked as garbage: {self.cells.mean():.2%} of the data, between "
                f"{low_mhz.min():.1f} and {high_mhz.max():.1f} MHz, in steps {_list_runs(steps)}."
            )
        if len(steps := np.flatnonzero(self.antennas.any(axis=1))):
            names = np.compress(self.antennas.any(axis=0), setup.antenna_names).tolist()
            lines.append(
                f"Masked as off source or faulty: antennas {_list(names)}, "
                f"each in some of the steps {_list_runs(steps)}."
            )
        return "\n".join(lines)


@dataclass(frozen=True)
class MaskedVisibilities:
    """`source`, in which what is masked is missing."""

    source: VisibilitySource
    mask: Mask

    @property
    def setup(self) -> Setup:
        return self.source.setup

    def read(
        self, channel: int, polarisation: int, start: int, stop: int
    ) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        data, weight = self.source.read(channel, polarisation, start, stop)
        antennas = self.mask.antennas[start:stop] | self.mask.cells[channel, start:stop, None]
        steps = np.flatnonzero(antennas.any(axis=1))
        if len(steps):
            first, second = antenna_pairs(antennas.shape[1])
            kept = ~(antennas[steps][:, first] | antennas[steps][:, second])
            data, weight = data.copy(), weight.copy()
            data[steps] *= kept
            weight[steps] *= kept
        return data, weight

    def read_uvw(self, step: int) -> NDArray[np.float64]:
        return self.source.read_uvw(step)


def _list_runs(steps: NDArray[np.intp]) -> str:
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)
    return _list([f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs])


def _list(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
