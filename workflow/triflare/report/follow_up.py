"""What it takes to look at a candidate again, as text to copy: where it is, and how to image it."""

import shlex
from math import isfinite
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate, SearchResult
from triflare.core.dispersion import delay_s
from triflare.core.geometry import field_radius_deg
from triflare.core.origin import FileOrigin
from triflare.core.sexagesimal import dec_parts, ra_parts
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, Setup
from triflare.ingest.files import MEASUREMENT_SET
from triflare.ingest.selection import as_runs
from triflare.report.names import middle_step
from triflare.report.table import Row

_PIXELS_A_BEAM = 4
_FEWEST_PIXELS, _MOST_PIXELS = 512, 8192


def describe_follow_up(row: Row, result: SearchResult) -> str:
    """Comments and then a command, so that all of it can be pasted into a shell."""
    candidate, cells = row.candidate, row.cells
    steps = _steps_of(result.setup, candidate)
    facts = [f"{row.name} at {cells['utc']} UTC, for {cells['width_s']} s"]
    if isfinite(candidate.ra_deg):
        ra, dec = ":".join(ra_parts(candidate.ra_deg)), ":".join(dec_parts(candidate.dec_deg))
        error_arcsec = candidate.position_error_deg * 3600
        facts.append(f"RA {ra}, Dec {dec} (ICRS), within {error_arcsec:.3g} arcsec")
    if row.scan is not None:
        facts.append(f"field {row.field or 'without a name'}, scan {row.scan}")
    paths_of: dict[tuple[str, ...], list[str]] = {}
    for file in result.origin.files if result.origin else ():
        held = np.flatnonzero(np.isin(file.steps, steps))
        mhz = file.freq_hz / 1e6
        in_band = (mhz >= candidate.freq_lo_mhz) & (mhz <= candidate.freq_hi_mhz)
        if not (len(held) and in_band.any()):
            continue
        first, last = file.timestamps[held[0], 0], file.timestamps[held[-1], 1]
        where = f"steps {as_runs(np.arange(first, last + 1))}, {_channels(file, in_band)}"
        facts += [f"file {file.path}", f"  {where}, counted from 0"]
        if file.format == MEASUREMENT_SET:
            path = file.path
            selection = ["-data-column", file.column, "-field", file.field_ids[held[0]]]
        else:
            path, selection = f"./{PurePath(file.path).stem}.ms", []
            facts.append(f"  WSClean needs it converted to {path}")
        selection += ["-interval", first, last + 1, *_channel_options(file, in_band)]
        paths_of.setdefault(tuple(map(str, selection)), []).append(path)
    commands = [
        shlex.join(["wsclean", "-name", row.name + f"-part{number}" * (len(paths_of) > 1)])
        + f" {shlex.join([*_image_options(result.setup, candidate), *selection, *paths])}"
        for number, (selection, paths) in enumerate(paths_of.items(), 1)
    ]
    return "\n".join([*(f"# {' '.join(fact.splitlines())}" for fact in facts), *commands])


def _steps_of(setup: Setup, candidate: Candidate) -> NDArray[np.int64]:
    """Those whose centres lie within the event and its sweep, and its middle one in any case."""
    middle = middle_step(setup, candidate.mjd)
    scan = setup.scan_of(middle)
    band_hz = np.array([candidate.freq_hi_mhz, candidate.freq_lo_mhz]) * 1e6
    delays_s = delay_s(np.nan_to_num(candidate.dm), band_hz, setup.edges_hz.max())
    first_s, last_s = delays_s + np.array([-0.5, 0.5]) * candidate.width_s
    time_s = (setup.mjd[scan.start : scan.stop] - candidate.mjd) * SECONDS_PER_DAY
    inside = np.flatnonzero((time_s >= first_s) & (time_s <= last_s))
    return scan.start + (inside if len(inside) else abs(time_s - first_s).argmin(keepdims=True))


def _channels(file: FileOrigin, in_band: NDArray[np.bool_]) -> str:
    if not np.ptp(file.windows):
        return f"channels {as_runs(np.flatnonzero(in_band))}"
    windows_of: dict[str, list[int]] = {}
    for window in np.unique(file.windows[in_band]):
        channels = as_runs(np.flatnonzero(in_band[file.windows == window]))
        windows_of.setdefault(channels, []).append(window)
    return ", ".join(
        f"channels {channels} of window {as_runs(np.array(windows))}"
        for channels, windows in windows_of.items()
    )


def _channel_options(file: FileOrigin, in_band: NDArray[np.bool_]) -> list[object]:
    if in_band.all():
        return []
    windows = np.unique(file.windows[in_band])
    options: list[object] = ["-spws", ",".join(map(str, windows))] if np.ptp(file.windows) else []
    if len(windows) > 1:
        return options
    channels = np.flatnonzero(in_band[file.windows == windows[0]])
    return [*options, "-channel-range", channels[0], channels[-1] + 1]


def _image_options(setup: Setup, candidate: Candidate) -> list[str]:
    """A dirty image about the position or, if there is none, of the primary beam."""
    xyz_m = setup.antenna_xyz_m[np.isfinite(setup.antenna_xyz_m[:, 0])]
    extent_m = np.linalg.norm(np.ptp(xyz_m, axis=0)) if len(xyz_m) else 0
    beam_deg = np.degrees(SPEED_OF_LIGHT_M_S / (candidate.freq_hi_mhz * 1e6) / (extent_m or 1000))
    pixel_deg, radius_deg, shift = beam_deg / _PIXELS_A_BEAM, field_radius_deg(setup), []
    if isfinite(candidate.ra_deg):
        ra, dec = ra_parts(candidate.ra_deg, 5), dec_parts(candidate.dec_deg, 4)
        shift = ["-shift", "{}h{}m{}s".format(*ra), "{}d{}m{}s".format(*dec)]
        radius_deg = 3 * candidate.position_error_deg
    size = str(
        int(np.clip(128 * np.ceil(radius_deg / pixel_deg / 64), _FEWEST_PIXELS, _MOST_PIXELS))
    )
    hands = ["-pol", setup.polarisations[0]] if len(setup.polarisations) == 1 else []
    scale = np.format_float_positional(pixel_deg * 3600, 3, fractional=False, trim="-")
    return ["-size", size, size, "-scale", f"{scale}asec", "-weight", "natural", *shift, *hands]
