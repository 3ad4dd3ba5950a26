"""What an observation holds and what reading makes of it, in words."""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup
from triflare.ingest.arrangement import Arrangement
from triflare.ingest.coverage import Coverage
from triflare.ingest.selection import as_runs, list_fields
from triflare.ingest.unsearched import LABEL, say_unsearched

_MJD_ZERO = datetime(1858, 11, 17)


def describe(arrangement: Arrangement) -> str:
    setup, schedule = arrangement.setup, arrangement.schedule
    formats = Counter(file.indexed.dataset.format for file in arrangement.files)
    n_bands, _, n_steps, n_baselines = setup.shape
    dish = f", {setup.dish_diameter_m:.3g} m across" if setup.dish_diameter_m > 0 else ""
    edges_mhz = setup.edges_hz / 1e6
    has_weights = all(file.indexed.traits.has_weights for file in arrangement.files)
    columns = {file.indexed.header.column for file in arrangement.files}
    lines = {
        "Format": ", ".join(f"{n} x {name}" if n > 1 else name for name, n in formats.items()),
        "Column": ", ".join(sorted(columns - {""})),
        "Telescope": setup.telescope or "not named",
        "Antennas": f"{setup.n_antennas}{dish}; {_count(n_baselines, 'baseline')}",
        "Start": f"{_MJD_ZERO + timedelta(days=setup.mjd[0]):%Y-%m-%d %H:%M:%S} UTC",
        "Time": f"{_count(n_steps, 'step')} of {_span(setup.step_s, 4)} s "
        f"in {_count(len(setup.scans), 'scan')}",
        "Field names": list_fields(schedule.field_name, schedule.field_id),
        "Scan numbers": as_runs(schedule.scan_number),
        "Phase centre": _describe_pointing(arrangement),
        "Frequency": f"{_count(arrangement.n_channels, 'channel')}, {_span(edges_mhz, 7)} MHz",
        "Sub-bands": f"{n_bands} of {_span(setup.bandwidth_hz / 1e6, 4)} MHz",
        "Polarisations": ", ".join(setup.polarisations),
        "Weights": "equal, since the file's are all zero" * (not has_weights),
        "Left out": "; ".join(_list_omissions(arrangement)),
        LABEL: say_unsearched(_unsearched_shares(arrangement)),
    }
    return _tabulate(lines)


def describe_coverage(setup: Setup, coverage: Coverage) -> str:
    """The line to add to a description once the samples are read; empty if most are usable."""
    n_bands, n_hands, *_ = setup.shape
    closed = np.unpackbits(coverage.closed, axis=1, count=n_bands * n_hands).astype(bool)
    in_step, in_band = closed.any(axis=1), closed.any(axis=0).reshape(n_bands, -1).any(axis=1)
    why = "are missing, flagged or without a closed triangle"
    shares = {f"the steps {why}": 1 - in_step.mean(), f"the sub-bands {why}": 1 - in_band.mean()}
    return _tabulate({LABEL: say_unsearched(shares)})


def _unsearched_shares(arrangement: Arrangement) -> dict[str, float]:
    """What the headers and the rows' metadata already show."""
    setup = arrangement.setup
    n_rows = sum(int(file.stamps["count"].sum()) for file in arrangement.files)
    n_lone_steps = sum(len(scan) == 1 for scan in setup.scans)
    return {
        "the steps are scans of one step, in which no change shows": n_lone_steps / len(setup.mjd),
        "the rows are averaged over several steps": arrangement.n_averaged_rows / n_rows,
    }


def _tabulate(lines: dict[str, str]) -> str:
    return "\n".join(f"{label:<15}{text}" for label, text in lines.items() if text)


def _list_omissions(arrangement: Arrangement) -> list[str]:
    """Parallel-hand cross-correlations that are not searched although they may be valid."""
    omissions = {
        "that other windows also cover": (arrangement.n_repeated_channels, "channel"),
        "averaged over several steps": (arrangement.n_averaged_rows, "row"),
    }
    return [f"{_count(n, noun)} {why}" for why, (n, noun) in omissions.items() if n]


def _describe_pointing(arrangement: Arrangement) -> str:
    centre_rad = arrangement.setup.phase_centre_rad
    known_rad = centre_rad[np.isfinite(centre_rad[:, 0])]
    parts = []
    if len(known_rad):
        ra_deg, dec_deg = np.degrees(known_rad[0])
        parts.append(
            f"RA {ra_deg:.4f}, Dec {dec_deg:+.4f} deg (ICRS)"
            + " at the start" * bool(np.ptp(known_rad, axis=0).any())
            + ", from a drift scan" * bool(arrangement.schedule.rephased.any())
        )
    if n_unknown := len(centre_rad) - len(known_rad):
        where = f" in {_count(n_unknown, 'step')}" * bool(parts)
        offset_deg = np.degrees(arrangement.w_offset_rad)
        cause = f" (the file's w points about {offset_deg:.2g} deg from the centre that it states)"
        parts.append(f"unknown{where}{cause * bool(offset_deg)}, so candidates get no position")
    return "; ".join(parts)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _span(values: NDArray[np.float64], digits: int) -> str:
    low, high = (f"{value:.{digits}g}" for value in (values.min(), values.max()))
    return low if low == high else f"{low} to {high}"
