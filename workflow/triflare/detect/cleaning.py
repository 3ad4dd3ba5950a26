"""Keep track of the events that were taken out of the data, so that each is listed once."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.grouping import Span
from triflare.detect.trials import delay_steps
from triflare.flag.mask import Mask, MaskedVisibilities

NEVER = np.iinfo(np.int8).max


class TakenCells:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.round = np.full((setup.shape[0], setup.shape[2]), NEVER, np.int8)  # (band, step)
        self._broadband = np.zeros(self.round.shape, bool)

    def take(self, leader: np.void, span: Span, dm: float, in_round: int) -> bool:
        """Whether it is a new event, and not the edge of one that an earlier round took out.

        A pulse in the whole band is no part of a narrow-band burst at the same time.
        """
        scan = self._setup.scan_of(span.start)
        delays = np.rint(delay_steps(self._setup, dm, span.start)).astype(int)[:, None]
        steps = slice(max(span.start - 1, scan.start), min(span.stop + delays.max() + 1, scan.stop))
        at_top, bands = np.arange(steps.start, steps.stop) - delays, np.arange(len(delays))[:, None]
        apart = np.maximum(
            np.maximum(span.start - at_top, at_top + 1 - span.stop),
            np.maximum(span.first_band - bands, bands + 1 - span.stop_band),
        )
        rounds, broadband = self.round[:, steps], self._broadband[:, steps]
        touched = (apart <= 1) & (rounds < in_round)
        is_new = not np.any(touched & (broadband | leader["narrowband"]))
        rounds[(apart <= 0) & (rounds == NEVER)] = in_round
        broadband[apart <= 0] |= not leader["narrowband"]
        return is_new


def before_round(
    source: VisibilitySource, taken_in_round: NDArray[np.int8], number: int
) -> VisibilitySource:
    """The data as that round saw them. `taken_in_round` is (band, step)."""
    if not number:
        return source
    no_antennas = np.broadcast_to(False, (len(source.setup.mjd), source.setup.n_antennas))
    return MaskedVisibilities(source, Mask(taken_in_round < number, no_antennas))
