"""The stored form of an observation: HDF5 parts, each a slice of its steps.

The arrays are contiguous and uncompressed. HDF5 describes them, and plain positioned reads and
writes move them, so that threads work at once.
"""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.core.errors import InputError
from triflare.core.origin import Origin
from triflare.core.products import create_product, open_product, read_record, write_record
from triflare.core.visibilities import Setup
from triflare.ingest.arrangement import Arrangement
from triflare.ingest.batches import read_batches
from triflare.ingest.coverage import Coverage, join_coverage, measure_coverage, require_searchable
from triflare.ingest.description import describe_coverage
from triflare.ingest.files import Input
from triflare.ingest.observation import open_observation
from triflare.ingest.origin import printable_path, trace_origin
from triflare.ingest.settings import IngestSettings
from triflare.ingest.weight_scale import find_weight_scale

_KIND = "Visibilities"
_SAMPLE_AXES = ("band", "polarisation", "step", "baseline")
_ARRAYS = {
    "data": (np.complex64, _SAMPLE_AXES, "the input's"),
    "weight": (np.float32, _SAMPLE_AXES, "the input's; 0 where missing"),
    "uvw_m": (np.float64, ("step", "baseline", "uvw"), "m"),
}


def ingest(
    paths: Input,
    out: str | Path,
    settings: IngestSettings,
    *,
    part: int = 0,
    n_parts: int = 1,
    threads: int = 1,
    progress: bool = False,
) -> None:
    """Average an observation to sub-bands and store one of `n_parts` equal slices of its steps."""
    observation = open_observation(paths, settings)
    logging.getLogger(__name__).info("%s\n%s", observation.name, observation.description)
    setup = observation.setup
    steps = _share(range(len(setup.mjd)), part, n_parts)
    with create_product(out, _KIND) as file:
        file.attrs.update(
            observation=printable_path(observation.name), start=steps.start, stop=steps.stop
        )
        file.attrs["description"] = observation.description
        file.attrs["n_averaged_rows"] = observation.arrangement.n_averaged_rows
        write_record(file.create_group("setup"), setup)
        write_record(file.create_group("origin"), trace_origin(observation.arrangement))
        write_record(file.create_group("settings"), settings)
        _allocate(file, setup, len(steps))
        with (
            tqdm(total=len(steps), desc="ingest", unit="step", disable=not progress) as bar,
            ThreadPoolExecutor(threads) as pool,
        ):
            stored = _Part.of(file)
            shares = [_share(steps, thread, threads) for thread in range(threads)]
            pieces = pool.map(lambda own: _store(observation.arrangement, own, stored, bar), shares)
            coverage = join_coverage(list(pieces))
        if n_parts == 1:
            require_searchable(
                observation.name, setup, coverage, observation.arrangement.n_averaged_rows
            )
        write_record(file.create_group("coverage"), coverage)


class StoredVisibilities:
    """The parts of an ingested observation as one `VisibilitySource`, for any number of threads.

    Opening them refuses an observation whose valid samples are too few to search.
    """

    def __init__(self, part_paths: Sequence[str | Path]) -> None:
        parts: list[tuple[_Part, Coverage]] = []
        for path in part_paths:
            with open_product(path, _KIND) as file:
                if not parts:
                    self.setup = read_record(file["setup"], Setup)
                    self.origin = read_record(file["origin"], Origin) if "origin" in file else None
                    self.description: str = file.attrs["description"]
                    name, n_averaged_rows = file.attrs["observation"], file.attrs["n_averaged_rows"]
                parts.append((_Part.of(file), read_record(file["coverage"], Coverage)))
        parts.sort(key=lambda pair: (pair[0].steps.start, pair[0].steps.stop))
        self._parts = [part for part, _ in parts]
        starts, stops = zip(
            *((part.steps.start, part.steps.stop) for part in self._parts), strict=True
        )
        if (*starts, len(self.setup.mjd)) != (0, *stops):
            raise InputError(f"{part_paths[0]}: these are not all the parts of one observation")
        coverage = join_coverage([own for _, own in parts])
        require_searchable(name, self.setup, coverage, n_averaged_rows)
        self.description = f"{self.description}\n{describe_coverage(self.setup, coverage)}".strip()
        self._weight_scale = np.ones(len(self.setup.mjd), np.float32)
        if len(coverage.largest_weight):
            self._weight_scale = find_weight_scale(self.read, self.setup, coverage.largest_weight)

    def read(
        self, channel: int, polarisation: int, start: int, stop: int
    ) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        _, n_hands, n_steps, n_baselines = self.setup.shape
        steps = range(n_steps)[start:stop]
        data = np.empty((len(steps), n_baselines), np.complex64)
        weight = np.empty(data.shape, np.float32)
        self._fill({"data": data, "weight": weight}, channel * n_hands + polarisation, steps)
        if (self._weight_scale[start:stop] != 1).any():
            weight *= self._weight_scale[start:stop, None]
        return data, weight

    def read_uvw(self, step: int) -> NDArray[np.float64]:
        uvw_m = np.empty((1, self.setup.shape[3], 3))
        self._fill({"uvw_m": uvw_m}, 0, range(step, step + 1))
        return uvw_m[0]

    def _fill(self, arrays: dict[str, NDArray], plane: int, steps: range) -> None:
        for part in self._parts:
            first, last = max(steps.start, part.steps.start), min(steps.stop, part.steps.stop)
            if first >= last:
                continue
            with part.path.open("rb") as file:
                for name, array in arrays.items():
                    target = array[first - steps.start : last - steps.start]
                    file.seek(part.locate(name, plane, first, target[0].nbytes))
                    if file.readinto(target.data.cast("B")) != target.nbytes:
                        raise InputError(f"{part.path}: truncated; delete it and run again")


@contextmanager
def stored_temporarily(
    paths: Input, settings: IngestSettings, *, threads: int = 1, parent: Path | None = None
) -> Iterator[StoredVisibilities]:
    """Ingest an observation into a temporary folder, so that memory does not grow with it."""
    with TemporaryDirectory(prefix="triflare-", dir=parent) as folder:
        ingest(paths, product := Path(folder, "subbands.h5"), settings, threads=threads)
        yield StoredVisibilities([product])


@dataclass(frozen=True)
class _Part:
    path: Path
    steps: range
    offsets: dict[str, int]  # of each array in the file

    @classmethod
    def of(cls, file: h5py.File) -> "_Part":
        steps = range(file.attrs["start"], file.attrs["stop"])
        offsets = {name: file[name].id.get_offset() for name in _ARRAYS}
        return cls(Path(file.filename).absolute(), steps, offsets)

    def locate(self, name: str, plane: int, step: int, step_bytes: int) -> int:
        """The offset of a step in a plane, which is one polarisation of one band."""
        return self.offsets[name] + (plane * len(self.steps) + step - self.steps.start) * step_bytes


def _share(steps: range, index: int, count: int) -> range:
    return steps[len(steps) * index // count : len(steps) * (index + 1) // count]


def _allocate(file: h5py.File, setup: Setup, n_steps: int) -> None:
    lengths = dict(zip(_SAMPLE_AXES, setup.shape, strict=True), step=n_steps, uvw=3)
    for name, (dtype, axes, unit) in _ARRAYS.items():
        at_once = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        at_once.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        shape = [lengths[axis] for axis in axes]
        dataset = file.create_dataset(name, shape, dtype, dcpl=at_once, fill_time="never")
        dataset.attrs.update(axes=axes, unit=unit)


def _store(arrangement: Arrangement, steps: range, part: _Part, bar: tqdm) -> Coverage:
    n_bands, n_hands, _, n_baselines = arrangement.setup.shape
    n_antennas = arrangement.setup.n_antennas
    coverage = measure_coverage(
        np.empty((n_bands, n_hands, 0, n_baselines), np.float32), n_antennas
    )
    with part.path.open("r+b") as file:
        for batch in read_batches(arrangement, steps):
            for name in _ARRAYS:
                array = getattr(batch, name)
                planes = [array] if name == "uvw_m" else (plane for band in array for plane in band)
                for index, plane in enumerate(planes):
                    file.seek(part.locate(name, index, batch.start, plane[0].nbytes))
                    file.write(plane.data)
            coverage = join_coverage([coverage, measure_coverage(batch.weight, n_antennas)])
            bar.update(len(batch.uvw_m))
    return coverage
