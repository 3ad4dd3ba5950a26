"""One ascending list of channels from windows in any order, overlapping or repeated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.hands import AIPS_HANDS, PARALLEL_HANDS, SEARCHED_HANDS
from triflare.ingest.reader import Window
from triflare.ingest.sums import MAX_POLARISATIONS

MAX_CHANNELS = 1 << 20


class UsedWindow(NamedTuple):
    """A window that has cross-correlations, and when."""

    file: int
    window: Window
    time_s: NDArray[np.float64]  # (stamp,) ascending
    cadence_s: float


def choose_hands(windows: Sequence[Window]) -> tuple[str, ...]:
    if any(len(window.hands) > MAX_POLARISATIONS for window in windows):
        raise InputError(f"more than {MAX_POLARISATIONS} polarisations in a row; select fewer")
    found = {hand for window in windows for hand in window.searched_hands}
    if not found:
        raise InputError("only cross-hand polarisations; a search needs XX, YY, RR, LL or Stokes I")
    return tuple(hand for hand in PARALLEL_HANDS if hand in found) or ("I",)


def other_hands(windows: Sequence[Window]) -> tuple[str, ...]:
    """The cross hands, or Stokes Q, U and V."""
    found = {hand for window in windows for hand in window.hands} - set(SEARCHED_HANDS)
    return tuple(hand for hand in AIPS_HANDS.values() if hand in found)


def tidy_widths(window: Window) -> Window:
    """Positive widths that do not reach past the neighbouring channels."""
    freq_hz = window.freq_hz
    if not (len(freq_hz) and np.all((freq_hz > 0) & (freq_hz < np.inf))):
        raise InputError("a spectral window has no valid frequencies")
    spacing = (
        np.abs(np.diff(freq_hz)) if _is_monotonic(window) else np.full(len(freq_hz) - 1, np.nan)
    )
    room = np.fmax(np.append(spacing, np.nan), np.append(np.nan, spacing))
    stated = np.where(np.abs(window.width_hz) > 0, np.abs(window.width_hz), np.nan)
    width_hz = np.where(stated < 1.001 * room, stated, np.fmin(stated, room))
    return Window(freq_hz, np.nan_to_num(width_hz, nan=1.0), window.hands)


def drop_repeats(used: Sequence[UsedWindow]) -> list[NDArray[np.bool_]]:
    """Which channels of each window to keep: not those that a finer window has at the same time."""
    kept = [np.empty(0, bool)] * len(used)
    order = _finest_first([entry.window for entry in used])
    lows, highs = np.array([_span(used[index]) for index in order]).transpose(2, 0, 1)
    for rank, index in enumerate(order):
        entry = used[index]
        near = np.all((lows[:rank] <= highs[rank]) & (highs[:rank] >= lows[rank]), axis=1)
        kept[index] = _first_of_each(entry.window)
        rivals = [
            other
            for other in order[:rank][near]
            if entry.window.searched_hands <= used[other].window.searched_hands
            and _is_covered(entry.window, [used[other].window]).any()
            and _is_simultaneous(entry, used[other])
        ]
        finer = [_select(used[other].window, kept[other]) for other in rivals]
        kept[index] &= ~_is_covered(entry.window, finer)
    return kept


def merge_channels(
    windows: Sequence[Window], kept: Sequence[NDArray[np.bool_]]
) -> tuple[Window, list[NDArray[np.int64]]]:
    """All distinct channels, ascending, and the place there of each window's, or -1."""
    merged = Window(np.empty(0), np.empty(0), ())
    for index in _finest_first(windows):
        new = _select(windows[index], kept[index] & ~_is_covered(windows[index], [merged]))
        merged = _join([merged, new])
        if len(merged.freq_hz) > MAX_CHANNELS:
            raise InputError(f"more than {MAX_CHANNELS} channels; average or select some first")
    lower, upper = _edges(merged).T
    cuts = np.clip((upper[:-1] + lower[1:]) / 2, merged.freq_hz[:-1], merged.freq_hz[1:] - 1e-3)
    return merged, [
        np.where(keep, np.searchsorted(cuts, window.freq_hz), -1)
        for window, keep in zip(windows, kept, strict=True)
    ]


def _finest_first(windows: Sequence[Window]) -> NDArray[np.int64]:
    widths = [np.float32(np.median(window.width_hz)) for window in windows]
    return np.lexsort([[window.freq_hz.min() for window in windows], widths])


def _span(entry: UsedWindow) -> list[list[float]]:
    """The ranges of frequency and of time."""
    edges, half_s = _edges(entry.window), entry.cadence_s / 2
    return [[edges.min(), edges.max()], [entry.time_s[0] - half_s, entry.time_s[-1] + half_s]]


def _first_of_each(window: Window) -> NDArray[np.bool_]:
    """Formats that lay their windows end to end may hold a channel twice, or an average of some."""
    keep = np.ones(len(window.freq_hz), bool)
    if _is_monotonic(window):
        return keep
    keep[:] = False
    width_class = np.rint(np.log2(window.width_hz / window.width_hz.min()))
    order = np.argsort(window.freq_hz, kind="stable")
    for level in np.unique(width_class):
        is_free = (width_class == level) & ~_is_covered(window, [_select(window, keep)])
        last_hz = -np.inf
        for channel in order[is_free[order]]:
            if window.freq_hz[channel] - last_hz > 0.501 * window.width_hz[channel]:
                keep[channel], last_hz = True, window.freq_hz[channel]
    return keep


def _is_monotonic(window: Window) -> bool:
    spacing = np.diff(window.freq_hz)
    return bool(np.all(spacing > 0) or np.all(spacing < 0))


def _is_simultaneous(entry: UsedWindow, other: UsedWindow) -> bool:
    reach_s = 0.6 * other.cadence_s + 1e-3
    first, last = (np.searchsorted(other.time_s, entry.time_s + d) for d in (-reach_s, reach_s))
    share = np.mean(last > first)
    if entry.file != other.file and 0 < share < 1:
        raise InputError(
            "two of its files overlap in both time and frequency; give files that follow one "
            "another or lie side by side"
        )
    return bool(share > 0.5)


def _is_covered(window: Window, others: Sequence[Window]) -> NDArray[np.bool_]:
    """Whether the channels of `others` fill more than half of each channel."""
    if not any(len(other.freq_hz) for other in others):
        return np.zeros(len(window.freq_hz), bool)
    edges = np.maximum.accumulate(_edges(_join(others)).ravel())
    filled = np.append(0, np.cumsum(np.diff(edges) * (np.arange(len(edges) - 1) % 2 == 0)))
    below, above = np.interp(_edges(window).T, edges, filled)
    return above - below > 0.499 * window.width_hz


def _edges(window: Window) -> NDArray[np.float64]:
    """(channel, 2) lower and upper."""
    return window.freq_hz[:, None] + window.width_hz[:, None] * [-0.5, 0.5]


def _select(window: Window, which: NDArray) -> Window:
    return Window(window.freq_hz[which], window.width_hz[which], window.hands)


def _join(windows: Sequence[Window]) -> Window:
    freq_hz = np.concatenate([window.freq_hz for window in windows])
    width_hz = np.concatenate([window.width_hz for window in windows])
    return _select(Window(freq_hz, width_hz, ()), np.argsort(freq_hz, kind="stable"))
