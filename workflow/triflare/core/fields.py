"""Group an observation's scans into fields, and see from its headers which can be imaged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SECONDS_PER_DAY, Setup

FEWEST_ANTENNAS = 10  # fewer random phases fit some direction in the field too well
_FEWEST_STEPS = 4
_CHUNK_STEPS = 16, 128  # the fewest that memory may force, and the most
_CHUNK_SAMPLES = 24_000_000
_MOST_STEP_SAMPLES = 4_500_000  # as 512 antennas have in 16 sub-bands and two hands
_CHUNK_S = 1500.0  # the array's plane turns too far in a longer time


@dataclass(frozen=True)
class Field:
    """The scans that track one direction, or a single scan that tracks none."""

    steps: NDArray[np.int64]  # (step,) of the observation
    obstacle: str  # why it cannot be imaged; empty if its headers show no reason

    def scans(self, setup: Setup) -> list[range]:
        edges = np.flatnonzero(np.diff(setup.scan[self.steps])) + 1
        return [range(steps[0], steps[-1] + 1) for steps in np.split(self.steps, edges)]

    def chunks(self, setup: Setup) -> list[NDArray[np.int64]]:
        """The steps that are calibrated and imaged together."""
        n_bands, n_hands, _, n_baselines = setup.shape
        most = int(np.clip(_CHUNK_SAMPLES // (n_bands * n_hands * n_baselines), *_CHUNK_STEPS))
        waiting, chunks = np.array_split(self.steps, -(-len(self.steps) // most)), []
        while waiting:
            steps = waiting.pop(0)
            time_s = setup.mjd[steps] * SECONDS_PER_DAY
            if np.ptp(time_s) <= _CHUNK_S or len(steps) < 2 * _FEWEST_STEPS:
                chunks.append(steps)
            else:
                middle = np.searchsorted(time_s, (time_s[0] + time_s[-1]) / 2)
                waiting[:0] = np.split(steps, [middle])
        return chunks


def list_fields(setup: Setup) -> list[Field]:
    """In the order of their first steps."""
    tracked: dict[bytes, list[int]] = {}
    fields = []
    for scan in setup.scans:
        centres = setup.phase_centre_rad[scan]
        if np.isnan(centres).any():
            fields.append(Field(np.array(scan), "its phase centre is not known"))
        elif np.ptp(centres, axis=0).any():
            fields.append(Field(np.array(scan), "its phase centre moves across the sky"))
        else:
            tracked.setdefault(centres[0].tobytes(), []).extend(scan)
    for steps in tracked.values():
        obstacle = ""
        if setup.n_antennas < FEWEST_ANTENNAS:
            obstacle = f"imaging needs {FEWEST_ANTENNAS} antennas"
        elif np.prod(setup.shape) // len(setup.mjd) > _MOST_STEP_SAMPLES:
            obstacle = "it has too many baselines to image within a job's memory"
        elif len(steps) < _FEWEST_STEPS:
            obstacle = f"imaging needs {_FEWEST_STEPS} steps on a field"
        fields.append(Field(np.array(steps), obstacle))
    return sorted(fields, key=lambda field: field.steps[0])


def describe_fields(setup: Setup, verdicts: list[tuple[Field, str]], most: int = 12) -> str:
    """A line for each verdict, with the fields that share it."""
    shared: dict[str, list[Field]] = {}
    for field, verdict in verdicts:
        shared.setdefault(verdict, []).append(field)
    lines = []
    for verdict, fields in list(shared.items())[:most]:
        ra, dec = np.degrees(setup.phase_centre_rad[fields[0].steps[0]])
        place = f"RA {ra % 360:.4f}°, Dec {dec:+.4f}°" if np.isfinite(ra) else "unknown place"
        others = f" and {len(fields) - 1} more" if len(fields) > 1 else ""
        lines.append(f"{'Field':<15}{place}{others}: {verdict}")
    return "\n".join(lines)
