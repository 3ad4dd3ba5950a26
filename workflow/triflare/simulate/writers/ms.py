"""Measurement Set version 2, tiled as CASA's importers tile it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from casacore import tables

from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.simulate.writers.rows import FIELD_NAME, Rows, feeds, to_rows

_CORRELATIONS = {"I": 1, "RR": 5, "RL": 6, "LR": 7, "LL": 8, "XX": 9, "XY": 10, "YX": 11, "YY": 12}
_SAMPLES_PER_TILE = 2**17
_TILED = {"DATA": "complex", "FLAG": "boolean", "WEIGHT_SPECTRUM": "float"}
_TOPOCENTRIC = 5


def write_ms(path: Path, setup: Setup, blocks: Iterable[Visibilities]) -> None:
    polarisations = sorted(setup.polarisations, key=_CORRELATIONS.__getitem__)
    with _create(path, *setup.shape[:2]) as table:
        for vis in blocks:
            _append(table, **_main_columns(to_rows(vis, polarisations)))
    for name, columns in _subtables(setup, polarisations).items():
        with tables.table(str(path / name), readonly=False, ack=False) as table:
            if name == "OBSERVATION":
                table.addcols(tables.makearrcoldesc("TELESCOPE_LOCATION", 0.0, shape=[3]))
            _append(table, **columns)


def _create(path: Path, n_channels: int, n_polarisations: int) -> tables.table:
    cell = [n_channels, n_polarisations]
    tile = [n_polarisations, n_channels, max(1, _SAMPLES_PER_TILE // np.prod(cell))]
    description = tables.maketabdesc(
        [
            tables.makearrcoldesc(
                name, None, 2, cell, "TiledShapeStMan", f"Tiled{name}", valuetype=kind
            )
            for name, kind in _TILED.items()
        ]
    )
    tiling = {f"Tiled{name}": {"DEFAULTTILESHAPE": np.array(tile, np.int32)} for name in _TILED}
    table = tables.default_ms(str(path), description, tables.makedminfo(description, tiling))
    table.putcolkeyword("UVW", "MEASINFO", {"type": "uvw", "Ref": "J2000"})
    table.putkeyword("pyuvdata_flip_conj", False)  # UVW is ANTENNA2 - ANTENNA1, as defined
    return table


def _append(table: tables.table, **columns: Any) -> None:
    """The first column gives the number of rows; a plain number fills its whole column."""
    start, n_rows = table.nrows(), len(next(iter(columns.values())))
    table.addrows(n_rows)
    for name, values in columns.items():
        cells = np.full(n_rows, values) if np.isscalar(values) else np.asarray(values)
        table.putcol(name, cells, start, n_rows)


def _main_columns(rows: Rows) -> dict[str, Any]:
    return {
        **dict.fromkeys(["TIME", "TIME_CENTROID"], rows.mjd * SECONDS_PER_DAY),
        **dict.fromkeys(["INTERVAL", "EXPOSURE"], rows.step_s),
        **dict.fromkeys(["WEIGHT", "SIGMA"], np.ones_like(rows.weight[:, 0])),
        **dict.fromkeys(["STATE_ID", "PROCESSOR_ID"], -1),
        "SCAN_NUMBER": rows.scan + 1,
        "ANTENNA1": rows.antenna1,
        "ANTENNA2": rows.antenna2,
        "UVW": rows.uvw_m,
        "DATA": rows.data,
        "FLAG": rows.weight == 0,
        "WEIGHT_SPECTRUM": rows.weight,
    }


def _subtables(setup: Setup, polarisations: list[str]) -> dict[str, dict[str, Any]]:
    n, hands = setup.n_antennas, feeds(setup)
    span_s = setup.mjd[[0, -1]] * SECONDS_PER_DAY + setup.step_s[[0, -1]] * (-0.5, 0.5)
    products = [[max("".join(hands).find(name[i]), 0) for i in (0, -1)] for name in polarisations]
    return {
        "ANTENNA": {
            **dict.fromkeys(["NAME", "STATION"], setup.antenna_names),
            "POSITION": setup.antenna_xyz_m,
            "OFFSET": np.zeros((n, 3)),
            "DISH_DIAMETER": setup.dish_diameter_m,
            "TYPE": "GROUND-BASED",
            "MOUNT": "ALT-AZ",
        },
        "FEED": {
            "ANTENNA_ID": np.arange(n),
            **dict.fromkeys(["SPECTRAL_WINDOW_ID", "BEAM_ID"], -1),
            "TIME": span_s.mean(),
            "INTERVAL": np.ptp(span_s),
            "NUM_RECEPTORS": 2,
            "POLARIZATION_TYPE": [hands] * n,
            "POL_RESPONSE": [np.eye(2, dtype=np.complex64)] * n,
            "RECEPTOR_ANGLE": [(0, np.pi / 2 * (hands[0] == "X"))] * n,
            "BEAM_OFFSET": np.zeros((n, 2, 2)),
            "POSITION": np.zeros((n, 3)),
        },
        "SPECTRAL_WINDOW": {
            "CHAN_FREQ": [setup.freq_hz],
            **dict.fromkeys(["CHAN_WIDTH", "EFFECTIVE_BW", "RESOLUTION"], [setup.bandwidth_hz]),
            "NUM_CHAN": len(setup.freq_hz),
            "REF_FREQUENCY": setup.freq_hz[0],
            "TOTAL_BANDWIDTH": setup.bandwidth_hz.sum(),
            "MEAS_FREQ_REF": _TOPOCENTRIC,
            "NET_SIDEBAND": 1,
        },
        "POLARIZATION": {
            "CORR_TYPE": [[_CORRELATIONS[name] for name in polarisations]],
            "CORR_PRODUCT": [products],
            "NUM_CORR": len(polarisations),
        },
        "DATA_DESCRIPTION": {"SPECTRAL_WINDOW_ID": [0], "POLARIZATION_ID": 0},
        "FIELD": {
            "NAME": [FIELD_NAME],
            **dict.fromkeys(
                ["PHASE_DIR", "DELAY_DIR", "REFERENCE_DIR"], [setup.phase_centre_rad[:1]]
            ),
            "TIME": span_s[0],
        },
        "OBSERVATION": {
            "TELESCOPE_NAME": [setup.telescope],
            "TELESCOPE_LOCATION": [setup.antenna_xyz_m.mean(axis=0)],
            "TIME_RANGE": [span_s],
        },
    }
