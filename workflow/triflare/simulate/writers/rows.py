"""What the file formats share: one row a step and baseline, with the steps outermost."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.hands import AIPS_HANDS, conjugate_hand
from triflare.core.visibilities import Setup, Visibilities

FIELD_NAME = "simulated"
AIPS_CODES = {name: code for code, name in AIPS_HANDS.items()}


@dataclass(frozen=True)
class Rows:
    mjd: NDArray[np.float64]  # (row,)
    step_s: NDArray[np.float64]  # (row,)
    scan: NDArray[np.int64]  # (row,)
    antenna1: NDArray[np.intp]  # (row,)
    antenna2: NDArray[np.intp]  # (row,)
    uvw_m: NDArray[np.float64]  # (row, 3) antenna2 - antenna1
    data: NDArray[np.complex64]  # (row, channel, polarisation)
    weight: NDArray[np.float32]  # as data


def to_rows(vis: Visibilities, polarisations: list[str]) -> Rows:
    """The rows of a block, with its polarisations in the given order."""
    n_channels, _, n_steps, n_baselines = vis.data.shape
    first, second = antenna_pairs(vis.setup.n_antennas)

    def by_row(samples: NDArray) -> NDArray:
        planes = [samples[:, vis.setup.polarisations.index(name)] for name in polarisations]
        return np.ascontiguousarray(
            np.stack(planes, axis=1).reshape(n_channels, len(planes), -1).transpose(2, 0, 1)
        )

    return Rows(
        mjd=np.repeat(vis.setup.mjd, n_baselines),
        step_s=np.repeat(vis.setup.step_s, n_baselines),
        scan=np.repeat(vis.setup.scan, n_baselines),
        antenna1=np.tile(first, n_steps),
        antenna2=np.tile(second, n_steps),
        uvw_m=vis.uvw_m.reshape(-1, 3),
        data=by_row(vis.data),
        weight=by_row(vis.weight),
    )


def aips_order(setup: Setup) -> list[str]:
    return sorted(setup.polarisations, key=lambda name: -AIPS_CODES[name])


def conjugate_order(setup: Setup) -> list[str]:
    """What fills `aips_order` in a file that holds the conjugate of the data, or of their XY."""
    order = aips_order(setup)
    exchanged = [conjugate_hand(name) for name in order]
    return exchanged if {*exchanged} == {*order} else order


def feeds(setup: Setup) -> tuple[str, str]:
    return ("R", "L") if setup.polarisations[0][0] in "RL" else ("X", "Y")
