"""Time filters, and the trials at which a search applies them."""

from dataclasses import dataclass
from typing import NamedTuple

FLANK_BINS = 4
MIN_WIDTHS_IN_SCAN = 6  # a wider filter has too few trials to tell a pulse from the steady sky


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


def matched_filter(width: int) -> TimeFilter:
    """The filter for a pulse of `width` steps, a power of two. Its trials overlap by half."""
    pulse_bins = min(width, 2)
    return TimeFilter(width // pulse_bins, pulse_bins, FLANK_BINS, FLANK_BINS)


def matched_bank(scan_steps: int, max_width: int) -> list[TimeFilter]:
    """Filters of width 1, 2, 4, ... as far as the scan allows."""
    widest = max(1, min(max_width, scan_steps // MIN_WIDTHS_IN_SCAN))
    return [matched_filter(2**octave) for octave in range(widest.bit_length())]


@dataclass(frozen=True)
class Sweep:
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
