"""The part of an observation that the settings `field`, `scans` and `mhz` choose."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.ingest.settings import IngestSettings

_MOST_LISTED = 12


def choose_steps(
    field_name: NDArray[np.str_],
    field_id: NDArray[np.int64],
    scan_number: NDArray[np.int64],
    settings: IngestSettings,
) -> NDArray[np.int64]:
    """The steps to search, from the (step,) labels that the files give them."""
    chosen = np.ones(len(scan_number), bool)
    if settings.field:
        whole = _is_field(field_name, field_id, settings.field)  # a name may hold a comma
        parts = [_is_field(field_name, field_id, text) for text in settings.field.split(",")]
        chosen = whole if whole.any() else np.any(parts, axis=0)
        if not chosen.any():
            known = list_fields(field_name, field_id)
            raise InputError(f"no field {settings.field!r}; it has {known}")
    if settings.scans:
        known = f"{'that field' if settings.field else 'it'} has {as_runs(scan_number[chosen])}"
        in_runs = [(scan_number >= low) & (scan_number <= high) for low, high in settings.scan_runs]
        chosen &= np.any(in_runs, axis=0)
        if not chosen.any():
            raise InputError(f"no scan {settings.scans}; {known}")
    return np.flatnonzero(chosen)


def choose_channels(freq_hz: NDArray[np.float64], settings: IngestSettings) -> NDArray[np.bool_]:
    """Those whose centres lie in the chosen band, to a hertz."""
    low_mhz, high_mhz = settings.mhz or (0, np.inf)
    return (freq_hz > low_mhz * 1e6 - 1) & (freq_hz < high_mhz * 1e6 + 1)


def require_channels(freq_hz: NDArray[np.float64], settings: IngestSettings) -> None:
    if not choose_channels(freq_hz, settings).any():
        raise InputError(
            "no channel from {:g} to {:g} MHz; ".format(*settings.mhz)
            + f"its channels lie from {freq_hz.min() / 1e6:.7g} to {freq_hz.max() / 1e6:.7g} MHz"
        )


def renumber_scans(scan: NDArray[np.int64], steps: NDArray[np.int64]) -> NDArray[np.int64]:
    """The scans of some steps, counted from 0. One that is left out ends a scan too."""
    return np.cumsum(np.append(0, (np.diff(scan[steps]) != 0) | (np.diff(steps) > 1)))


def list_fields(field_name: NDArray[np.str_], field_id: NDArray[np.int64]) -> str:
    pairs = dict.fromkeys(zip(field_id.tolist(), field_name.tolist(), strict=True))
    return _shortened(f"{name or 'no name'} ({number})" for number, name in pairs)


def as_runs(numbers: NDArray[np.int64]) -> str:
    """As in 3, 5-9."""
    distinct = np.unique(numbers)
    runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
    return _shortened(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _is_field(names: NDArray[np.str_], ids: NDArray[np.int64], text: str) -> NDArray[np.bool_]:
    """By its name, or failing that in any case of letters, or failing that by its number."""
    text = text.strip()
    ways = names == text, np.char.lower(names) == text.lower(), ids.astype(str) == text
    return next((found for found in ways if text and found.any()), np.zeros(len(names), bool))


def _shortened(items: Iterable[str]) -> str:
    texts = list(items)
    n_more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + f" and {n_more} more" * (n_more > 0)
