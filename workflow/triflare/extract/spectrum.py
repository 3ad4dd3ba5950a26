"""The dynamic spectrum of one position in one observation, in memory or on disk."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from triflare.core.dispersion import dispersion_delay_s
from triflare.core.products import open_product, read_record
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.extract.stokes import Fluxes

KIND = "DynamicSpectrum"
_CELLS_AT_ONCE = 1 << 18  # steps times channels


@dataclass(frozen=True)
class Part:
    """Some steps. Its large arrays may be datasets."""

    steps: NDArray[np.int64]  # (held,) of the observation, ascending
    flux: NDArray[np.float32]  # (held, Stokes, channel)
    error: NDArray[np.float32]


@dataclass(frozen=True, repr=False)
class DynamicSpectrum:
    setup: Setup  # with the file's own channels, and all its hands
    ra_deg: float
    dec_deg: float
    flux_unit: str  # "Jy" if the file says so, and otherwise empty
    notes: str  # what was done with each field, and what the data cannot give
    parts: tuple[Part, ...] = ()

    def __repr__(self) -> str:
        shape = f"{len(self.setup.mjd)} steps of {len(self.setup.freq_hz)} channels"
        return f"<DynamicSpectrum: RA {self.ra_deg:.5f}°, Dec {self.dec_deg:+.5f}°; {shape}>"

    def read(self, steps: range | None = None, dm: float = 0.0) -> Fluxes:
        """Those steps, or all. With `dm`, a channel gives the step that is nearest to the arrival
        there of what reaches the top of the band in that step."""
        setup = self.setup
        steps = range(len(setup.mjd)) if steps is None else steps
        if not dm:
            return self._read(steps)
        time_s = (setup.mjd - setup.mjd[0]) * SECONDS_PER_DAY
        arrival_s = time_s[steps, None] + dispersion_delay_s(setup, dm)
        nearest = np.searchsorted((time_s[1:] + time_s[:-1]) / 2, arrival_s)
        in_gap = abs(time_s[nearest] - arrival_s) > 0.75 * setup.step_s[nearest]
        rows, read = (nearest - nearest.min())[:, None], range(nearest.min(), nearest.max() + 1)
        shifted = (np.take_along_axis(each, rows, axis=0) for each in self._read(read))
        return Fluxes(*(np.where(in_gap[:, None], np.float32(np.nan), each) for each in shifted))

    def pieces(self, dm: float = 0.0) -> Iterator[tuple[range, Fluxes]]:
        """All the steps, a few at a time."""
        n_steps, size = len(self.setup.mjd), max(1, _CELLS_AT_ONCE // len(self.setup.freq_hz))
        for start in range(0, n_steps, size):
            steps = range(start, min(start + size, n_steps))
            yield steps, self.read(steps, dm)

    def light_curve(self, dm: float = 0.0) -> Fluxes:
        """(step, Stokes) the weighted mean over the channels."""
        return Fluxes(*np.concatenate([each.mean(axis=2) for _, each in self.pieces(dm)], axis=1))

    def _read(self, steps: range) -> Fluxes:
        fluxes = Fluxes.unknown(len(steps), len(self.setup.freq_hz))
        for part in self.parts:
            held = slice(*np.searchsorted(part.steps, [steps.start, steps.stop]))
            rows = part.steps[held] - steps.start
            fluxes.flux[rows], fluxes.error[rows] = part.flux[held], part.error[held]
        return fluxes


@contextmanager
def open_spectrum(paths: Sequence[str | Path]) -> Iterator[DynamicSpectrum]:
    """From all the parts that the workflow stored. The fluxes stay on disk."""
    with ExitStack() as stack:
        files = [stack.enter_context(open_product(path, KIND)) for path in paths]
        parts = (read_record(file["part"], Part, unread={"flux", "error"}) for file in files)
        yield replace(read_record(files[0], DynamicSpectrum), parts=tuple(parts))
