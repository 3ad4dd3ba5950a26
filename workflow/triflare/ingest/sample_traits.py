"""What a few rows show about a file's samples: whether its weights and its zeros are real."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.hands import SEARCHED_HANDS
from triflare.ingest.reader import RawSamples, Reader, unpack
from triflare.ingest.row_index import spread

_STAMPS, _ROWS = 32, 128  # looked at, at most, and of each stamp
_GOLDEN = 0.618
_UNLIKELY = 1e-6
_ENOUGH_SAMPLES = 1000
_COARSE = 0.01  # the share of real parts, and of imaginary ones, that are exactly zero


class SampleTraits(NamedTuple):
    has_weights: bool  # False if the writer left the weights of unflagged data at zero
    zero_chance: float  # of a true sample that is exactly zero; 0 unless they are small integers

    @property
    def zeros_are_data(self) -> bool:
        return self.zero_chance > 0

    @property
    def dropout_length(self) -> float:
        """How many zeros together are too many for chance, and so a loss of data."""
        return np.log(_UNLIKELY) / np.log(self.zero_chance) if self.zero_chance else 1.0


def probe_samples(reader: Reader, stamps: NDArray) -> SampleTraits:
    """From the first unflagged rows found among stamps from all over the file."""
    values = [np.empty(0, np.complex64)]
    has_weights = False
    for number, stamp in enumerate(spread(stamps, _STAMPS)):
        # Each starts at other baselines, since those of one antenna may all be bad.
        start = int(stamp["start"] + (number * _GOLDEN % 1) * (stamp["stop"] - stamp["start"]))
        count = min(_ROWS, reader.header.rows_at_once, int(stamp["stop"]) - start)
        rows = reader.read_rows(start, start + count)
        if (window := int(rows.window[0])) not in reader.header.windows:
            continue
        count = int(np.argmax(np.append(rows.window != window, True)))
        wanted = ((rows.antenna1 != rows.antenna2) & ~rows.flagged)[:count]
        searched = [hand in SEARCHED_HANDS for hand in reader.header.windows[window].hands]
        for piece in reader.read_samples(start, start + count, window):
            data, flags, weights = unpack(piece)
            valid = wanted[: len(data), None, None] & ~flags & searched & (data != 0)
            has_weights |= bool((valid & (weights > 0)).any())
            values.append(data[valid])
            wanted = wanted[len(data) :]
        if has_weights and sum(map(len, values)) >= _ENOUGH_SAMPLES:
            break
    data = np.concatenate(values)
    return SampleTraits(has_weights or not len(data), zero_chance(data))


def zero_chance(data: NDArray[np.complex64]) -> float:
    """How often quantised samples are exactly zero, judged from those that are not.

    If each part is zero with chance p, a share p / (1 + p) of the nonzero samples have a zero
    real part, and a sample is zero with chance p^2. Gives 0 for finely quantised data.
    """
    data = data[data != 0]
    share = min(np.sum(data.real == 0), np.sum(data.imag == 0)) / max(len(data), 1)
    return float(min(share / (1 - share), 0.9) ** 2) if share > _COARSE else 0.0


def flag_rows_of_zeros(samples: RawSamples, length: float) -> RawSamples:
    """Flag each polarisation of a row whose channels are all zero, if they are `length` or more."""
    is_zero = samples.data == 0
    n_channels, n_polarisations = is_zero.shape[1:]
    if n_channels * n_polarisations < length:
        return samples
    axes = (1,) if n_channels >= length else (1, 2)
    return samples._replace(flags=samples.flags | is_zero.all(axis=axes, keepdims=True))


def drop_planes_of_zeros(data: NDArray, weight: NDArray[np.float32], length: float) -> None:
    """Unweigh a sub-band's step if all its `length` or more baselines, the last axis, are zero."""
    weight[~data.any(axis=-1) & (np.count_nonzero(weight, axis=-1) >= length)] = 0
