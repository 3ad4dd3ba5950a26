"""Keep track of the events that were taken out of the data, so that each is listed once."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.grouping import Span
from triflare.detect.trials import delay_steps
from triflare.flag.mask import Mask, MaskedVisibilities

NEVER = np.iinfo(np.int8).max
_OVER_BRIDGE = 2.0
_LIKE_AN_EDGE = 0.5  # the most by which the dip and the peak of one edge differ, as a share


class TakenCells:
    """Each leader takes a piece of the data. Pieces that touch are of one event, as the core and
    the wings of a bright pulse are; but a broadband one is no part of a narrow-band burst."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.round = np.full((setup.shape[0], setup.shape[2]), NEVER, np.int8)  # (band, step)
        self._piece = np.full(self.round.shape, -1, np.int32)
        self._leaders: list[np.void] = []
        self._touched: list[list[int]] = []  # by each piece, of those from earlier rounds

    def take(self, leader: np.void, span: Span, dm: float, in_round: int) -> None:
        scan = self._setup.scan_of(span.start)
        delays = np.rint(delay_steps(self._setup, dm, span.start)).astype(int)[:, None]
        steps = slice(max(span.start - 1, scan.start), min(span.stop + delays.max() + 1, scan.stop))
        at_top, bands = np.arange(steps.start, steps.stop) - delays, np.arange(len(delays))[:, None]
        apart = np.maximum(
            np.maximum(span.start - at_top, at_top + 1 - span.stop),
            np.maximum(span.first_band - bands, bands + 1 - span.stop_band),
        )
        rounds, pieces = self.round[:, steps], self._piece[:, steps]
        touched = np.unique(pieces[(apart <= 1) & (rounds < in_round)]).tolist()
        self._touched.append(
            [i for i in touched if leader["narrowband"] or not self._leaders[i]["narrowband"]]
        )
        is_free = (apart <= 0) & (rounds == NEVER)
        rounds[is_free], pieces[is_free] = in_round, len(self._leaders)
        self._leaders.append(leader)

    def list_events(self) -> list[int]:
        """The peaks among the pieces, counted as they were taken, that each lead an event.

        Such a piece touched none before it, but for the dip across a sharp edge. If later ones
        join it to a higher peak, it must also stand clear of those that touch it.
        """
        heights = np.array([leader["significance"] for leader in self._leaders])
        ratios = (-heights[t] / height for height, t in zip(heights, self._touched, strict=True))
        is_first = np.array([np.all(np.abs(each - 1) < _LIKE_AN_EDGE) for each in ratios], bool)
        root = list(range(len(heights)))

        def find(piece: int) -> int:
            while root[piece] != piece:
                root[piece] = root[root[piece]]
                piece = root[piece]
            return piece

        for piece, touched in enumerate(self._touched):
            for other in touched:
                root[find(other)] = piece
        group = np.array([find(piece) for piece in range(len(root))], int)
        highest, bridge = np.zeros((2, len(root)))
        np.maximum.at(highest, group[is_first], heights[is_first])
        for height, touched in zip(heights, self._touched, strict=True):
            bridge[touched] = np.maximum(bridge[touched], abs(height))
        stands = (heights == highest[group]) | (heights > _OVER_BRIDGE * bridge)
        return np.flatnonzero(is_first & stands).tolist()


def before_round(
    source: VisibilitySource, taken_in_round: NDArray[np.int8], number: int
) -> VisibilitySource:
    """The data as that round saw them. `taken_in_round` is (band, step)."""
    if not number:
        return source
    no_antennas = np.broadcast_to(False, (len(source.setup.mjd), source.setup.n_antennas))
    return MaskedVisibilities(source, Mask(taken_in_round < number, no_antennas))
