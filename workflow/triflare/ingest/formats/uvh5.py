"""UVH5, versions 0.1 to 1.2 of its memo."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers bitshuffle and other filters with HDF5)
import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.hands import AIPS_HANDS, SEARCHED_HANDS
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.ingest.formats.tiles import TiledArray, read_together
from triflare.ingest.formats.uvh5_chunks import list_filters, open_chunks
from triflare.ingest.frames import MJD_ZERO_JD, ZENITH, Field, geodetic_to_itrf
from triflare.ingest.reader import (
    Antenna,
    Header,
    RawSamples,
    Rows,
    Window,
    clean_name,
    number_antennas,
)
from triflare.ingest.refusals import damaged

MIXED_WINDOWS = "its windows differ in polarisation; apply pyuvdata's remove_flex_pol"
_BULK = ("Data/visdata", "Data/flags", "Data/nsamples")
_AXIS_ITEMS = (
    *("antenna_numbers", "antenna_positions", "antenna_diameters"),
    *("freq_array", "channel_width", "polarization_array"),
)
_NEEDED = (
    *("antenna_names", "antenna_numbers", "antenna_positions", "ant_1_array", "ant_2_array"),
    *("freq_array", "channel_width", "polarization_array", "latitude", "longitude", "uvw_array"),
)
_ROW_ARRAYS = (
    *("time_array", "ant_1_array", "ant_2_array"),
    *("phase_center_id_array", "scan_number_array", "uvw_array"),
)


class Uvh5Reader:
    def __init__(self, path: Path, all_hands: bool = False) -> None:
        """Unless `all_hands`, chunks that hold no searched hand are not read."""
        self._wanted = tuple(AIPS_HANDS.values()) if all_hands else SEARCHED_HANDS
        with ExitStack() as resources:
            self._file = resources.enter_context(h5py.File(path, "r", locking=False, rdcc_nbytes=0))
            self.header = _read_header(self._file)
            resources.pop_all()
        self._row_arrays = {name: self._file["Header"].get(name) for name in _ROW_ARRAYS}

    def read_rows(self, start: int, stop: int, picks: NDArray[np.int64] | None = None) -> Rows:
        return make_rows(self._row_arrays.get, start, stop, picks)

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples]:
        for data, flags, counts in read_together(self._tiles, start, stop):
            yield make_samples(data, flags, counts)

    def close(self) -> None:
        self._file.close()

    @cached_property
    def _tiles(self) -> list[TiledArray]:
        hands = self.header.windows[0].hands
        columns = [column for column, hand in enumerate(hands) if hand in self._wanted]
        return [open_chunks(self._file[name], columns) for name in _BULK]


def make_header(
    items: Mapping[str, Any], catalogue: Mapping[Any, Any], n_rows: int, numbers_scans: bool
) -> Header:
    """From the items of a UVH5 header, which are also those of pyuvdata's objects."""
    # The altitude moves all the antennas alike, so a search can do without it.
    site = geodetic_to_itrf(items["longitude"], items["latitude"], items.get("altitude", 0.0))
    if items.get("telescope_frame", "itrs") != "itrs":
        site = np.full(3, np.nan)
    names, offsets_m = items["antenna_names"], items["antenna_positions"]
    positions = np.full((len(names), 3), np.nan) if offsets_m is None else site + offsets_m
    diameters = np.broadcast_to(items.get("antenna_diameters", np.nan), len(names))
    antennas = [Antenna(*antenna) for antenna in zip(names, positions, diameters, strict=True)]
    freq_hz = np.ravel(items["freq_array"]).astype(np.float64)
    width_hz = np.broadcast_to(np.ravel(items["channel_width"]), freq_hz.shape)
    hands = tuple(AIPS_HANDS.get(code) for code in items["polarization_array"])
    return Header(
        clean_name(items.get("telescope_name", "")),
        number_antennas(items["antenna_numbers"], antennas),
        {0: Window(freq_hz, width_hz, hands)},
        {
            int(number): replace(_field(entry), name=clean_name(str(entry.get("cat_name", ""))))
            for number, entry in catalogue.items()
        },
        n_rows,
        numbers_scans=numbers_scans,
        unit=str(items.get("vis_units", "")),
        sums_hands=items.get("pol_convention") == "sum",
        cross_hands_conjugated=True,
    )


def make_rows(find: Callable[[str], Any], start: int, stop: int, picks: NDArray | None) -> Rows:
    """From a function that gives the row array of each name, or None for one that is absent."""
    zeros = np.zeros(stop - start, np.int64)
    jd, first, second, field, scan, uvw = (
        zeros if array is None else array[start:stop] for array in map(find, _ROW_ARRAYS)
    )
    time_s = (jd - MJD_ZERO_JD) * SECONDS_PER_DAY
    rows = Rows(
        time_s, first, second, zeros, field, scan, zeros, zeros.astype(bool), np.asarray(uvw, float)
    )
    return rows if picks is None else rows.select(picks)


def make_samples(data: NDArray, flags: NDArray, counts: NDArray) -> RawSamples:
    """From any of the types that the memo allows."""
    if data.dtype.names:  # integers from a correlator
        pairs, data = data, np.empty(data.shape, np.complex64)
        data.real, data.imag = pairs["r"], pairs["i"]
    with np.errstate(over="ignore"):
        return RawSamples(
            np.ascontiguousarray(data, np.complex64),
            np.ascontiguousarray(flags, np.bool_),
            np.ascontiguousarray(counts, np.float32),
        )


def _read_header(file: h5py.File) -> Header:
    if not all(name in file for name in ("Header/time_array", *_BULK)):
        raise InputError("not visibilities: an HDF5 file, but not UVH5 with data")
    if "Header/flex_spw_polarization_array" in file:
        raise InputError(MIXED_WINDOWS)
    if absent := [name for name in _NEEDED if name not in file["Header"]]:
        raise InputError(f"its header lacks {', '.join(absent)}")
    items = _read_items(file["Header"])
    per_antenna = ("antenna_names", "antenna_numbers", "antenna_positions")
    for names in (per_antenna, _ROW_ARRAYS):
        if len({file["Header"][name].shape[:1] for name in names if name in file["Header"]}) > 1:
            raise damaged(f"{', '.join(names)} differ in length")
    n_rows, numbers_scans = len(file["Header/time_array"]), "Header/scan_number_array" in file
    header = make_header(items, _catalogue(items), n_rows, numbers_scans)
    cell = header.windows[0].shape
    for dataset in map(file.get, _BULK):
        if dataset.shape not in ((header.n_rows, *cell), (header.n_rows, 1, *cell)):
            raise damaged(f"{dataset.name} and the header differ in shape")
        if not all(map(h5py.h5z.filter_avail, filters := list_filters(dataset))):
            raise InputError(
                f"compressed with an HDF5 filter that is not installed {filters}; "
                "set HDF5_PLUGIN_PATH, or write a copy with lzf or gzip"
            )
    return header


def _read_items(group: h5py.Group) -> dict[str, Any]:
    """The small items of a header, with text as text."""
    items: dict[str, Any] = {}
    for name, node in group.items():
        if isinstance(node, h5py.Group):
            items[name] = _read_items(node) if name != "extra_keywords" else {}
        elif h5py.check_string_dtype(node.dtype):
            items[name] = node.asstr("utf-8", errors="replace")[()]
        elif node.shape is not None and (name in _AXIS_ITEMS or not node.shape):
            items[name] = node[()]
    return items


def _catalogue(items: Mapping[str, Any]) -> dict[Any, Any]:
    """The phase centres by number, from any of the three ways that versions store them."""
    if "phase_center_catalog" in items:
        entries = {
            key: json.loads(entry) if isinstance(entry, str) else entry
            for key, entry in items["phase_center_catalog"].items()
        }
        return {
            entry.get("cat_id", key): {"cat_name": key} | entry for key, entry in entries.items()
        }
    name = items.get("object_name", "")
    if items.get("phase_type") != "phased":
        return {0: {"cat_type": "unprojected", "cat_name": name}}
    entry = {
        "cat_name": name,
        "cat_type": "sidereal",
        "cat_frame": items.get("phase_center_frame", "icrs"),
        "cat_lon": items["phase_center_ra"],
        "cat_lat": items["phase_center_dec"],
        "cat_epoch": items.get("phase_center_epoch"),
    }
    return {0: entry}


def _field(entry: Mapping[str, Any]) -> Field:
    if entry["cat_type"] in ("unprojected", "unphased"):
        return ZENITH
    if entry["cat_type"] not in ("sidereal", "driftscan"):
        return Field()
    frame = {"topo": "apparent"}.get(entry["cat_frame"], entry["cat_frame"])
    equinox = entry.get("cat_epoch") or (1950 if frame == "fk4" else 2000)
    return Field(frame, float(entry["cat_lon"]), float(entry["cat_lat"]), float(equinox))
