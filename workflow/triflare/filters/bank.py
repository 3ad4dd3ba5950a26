"""Time filters, and the trials at which a search applies them."""

from dataclasses import dataclass
from typing import NamedTuple

_MIN_FLANK_BINS = 5
_MIN_WIDTHS_IN_SCAN = 6  # a wider filter has too few trials to tell a pulse from the steady sky


class TimeFilter(NamedTuple):
    """The mean of a pulse's bins, less a straight line fitted through the bins on its flanks."""

    bin_steps: int
    pulse_bins: int
    bins_before: int
    bins_after: int

    @property
    def width(self) -> int:
        """The pulse's length in steps."""
        return self.bin_steps * self.pulse_bins


FIRST_DIFFERENCE = TimeFilter(bin_steps=1, pulse_bins=1, bins_before=1, bins_after=0)
SECOND_DIFFERENCE = TimeFilter(bin_steps=1, pulse_bins=1, bins_before=1, bins_after=1)


def matched_bank(scan_steps: int, max_width: int, *, dense: bool) -> list[TimeFilter]:
    """Filters of width 1, 2, 4, 8, ..., as far as the scan allows, tried every half width.

    A dense bank adds the widths 3, 6, 12, ... and tries each at least every quarter width. It
    finds pulses about a seventh fainter, at three times the cost.
    """
    widest = max(1, min(max_width, scan_steps // _MIN_WIDTHS_IN_SCAN))
    bank = []
    for octave in range(widest.bit_length()):
        bin_steps = 2 ** max(octave - (2 if dense else 1), 0)
        for width in sorted({2**octave, 2**octave * 3 // 2} if dense else {2**octave}):
            pulse_bins = width // bin_steps
            flank = max(_MIN_FLANK_BINS, 2 * pulse_bins)
            bank.append(TimeFilter(bin_steps, pulse_bins, flank, flank))
    return [time_filter for time_filter in bank if time_filter.width <= widest]


@dataclass(frozen=True)
class TrialSeries:
    """One filter, tried with its pulse starting at each of some steps."""

    time_filter: TimeFilter
    starts: range  # spaced by a whole number of bins

    @property
    def reach(self) -> range:
        """The steps that the trials read, flanks included."""
        bin_steps, pulse_bins, before, after = self.time_filter
        return range(
            self.starts[0] - before * bin_steps, self.starts[-1] + (pulse_bins + after) * bin_steps
        )
