"""UVH5 version 1.2, chunked and compressed as pyuvdata does by default."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import erfa
import h5py
import numpy as np

from triflare.core.geometry import tangent_axes, uvw_axes
from triflare.core.visibilities import Setup, Visibilities
from triflare.simulate.writers.rows import (
    AIPS_CODES,
    FIELD_NAME,
    Rows,
    aips_order,
    conjugate_order,
    feeds,
    to_rows,
)


def write_uvh5(path: Path, setup: Setup, blocks: Iterable[Visibilities]) -> None:
    n_rows = setup.shape[2] * setup.shape[3]
    with h5py.File(path, "w", locking=False) as file:
        for name, value in _header(setup).items():
            text = np.asarray(value).dtype.kind == "U"
            file[f"Header/{name}"] = np.char.encode(value, "utf-8") if text else value
        datasets, start = {}, 0
        for vis in blocks:
            rows = to_rows(vis, conjugate_order(setup))
            for name, values in (_by_row(rows) | _apparent_place(vis.setup)).items():
                if name not in datasets:
                    datasets[name] = _create(file, name, (n_rows, *values.shape[1:]), values.dtype)
                datasets[name][start : start + len(values)] = values
            start += len(rows.mjd)


def _create(file: h5py.File, name: str, shape: tuple[int, ...], dtype: np.dtype) -> h5py.Dataset:
    if name.startswith("Header"):
        return file.create_dataset(name, shape, dtype)
    chunks = file.create_dataset(None, shape, dtype, chunks=True).chunks
    return file.create_dataset(
        name,
        shape,
        dtype,
        chunks=chunks,
        compression=None if name == "Data/visdata" else "lzf",
        # The cache holds the chunks being filled, so that each is compressed and written once.
        rdcc_nbytes=2 * chunks[0] * shape[1] * shape[2] * dtype.itemsize,
        rdcc_nslots=100_003,
        rdcc_w0=1.0,
    )


def _by_row(rows: Rows) -> dict[str, np.ndarray]:
    return {
        "Header/time_array": erfa.DJM0 + rows.mjd,
        "Header/integration_time": rows.step_s,
        "Header/ant_1_array": rows.antenna1,
        "Header/ant_2_array": rows.antenna2,
        "Header/uvw_array": rows.uvw_m,
        "Header/phase_center_id_array": np.zeros_like(rows.scan),
        "Data/visdata": rows.data,
        "Data/flags": rows.weight == 0,
        "Data/nsamples": rows.weight,
    }


def _apparent_place(setup: Setup) -> dict[str, np.ndarray]:
    """(row,) the phase centre of date, and the angle from its north to that of ICRS."""
    _, v, w = uvw_axes(setup.mjd, setup.phase_centre_rad).transpose(1, 0, 2)
    longitude, dec = erfa.c2s(w)
    east, north, _ = np.einsum("sij,sj->is", tangent_axes(longitude, dec), v)
    ra = erfa.anp(longitude + erfa.gst00b(erfa.DJM0, setup.mjd))
    place = {"app_ra": ra, "app_dec": dec, "frame_pa": np.arctan2(east, north)}
    return {f"Header/phase_center_{name}": place[name].repeat(setup.shape[3]) for name in place}


def _header(setup: Setup) -> dict[str, Any]:
    n_channels, n_polarisations, n_steps, n_baselines = setup.shape
    n, site_m = setup.n_antennas, setup.antenna_xyz_m.mean(axis=0)
    longitude, latitude, altitude_m = erfa.gc2gd(erfa.WGS84, site_m)
    ra, dec = setup.phase_centre_rad[0]
    field = {"name": FIELD_NAME, "type": "sidereal", "frame": "icrs", "epoch": 2000.0}
    field |= {"lon": ra, "lat": dec}
    hands = [hand.lower() for hand in feeds(setup)]
    return {
        "version": "1.2",
        "history": "Simulated by triflare.",
        "vis_units": "uncalib",
        **dict.fromkeys(["telescope_name", "instrument"], setup.telescope),
        "telescope_frame": "itrs",
        "latitude": np.degrees(latitude),
        "longitude": np.degrees(longitude),
        "altitude": altitude_m,
        **dict.fromkeys(["Nants_data", "Nants_telescope"], n),
        "antenna_names": setup.antenna_names,
        "antenna_numbers": np.arange(n),
        "antenna_positions": setup.antenna_xyz_m - site_m,
        "antenna_diameters": np.full(n, setup.dish_diameter_m),
        "mount_type": ["alt-az"] * n,
        "Nfeeds": 2,
        "feed_array": [hands] * n,
        "feed_angle": [(0, np.pi / 2 * (hands[0] == "x"))] * n,
        "Nbls": n_baselines,
        "Ntimes": n_steps,
        "Nblts": n_steps * n_baselines,
        "Nfreqs": n_channels,
        "Npols": n_polarisations,
        "Nspws": 1,
        "spw_array": [0],
        "flex_spw_id_array": np.zeros(n_channels, int),
        "freq_array": setup.freq_hz,
        "channel_width": setup.bandwidth_hz,
        "polarization_array": [AIPS_CODES[name] for name in aips_order(setup)],
        "Nphase": 1,
        **{f"phase_center_catalog/0/cat_{key}": value for key, value in field.items()},
    }
