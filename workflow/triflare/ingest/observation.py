"""Open an observation: one or more files that follow one another in time or frequency."""

from dataclasses import dataclass

import numpy as np

from triflare.core.errors import InputError
from triflare.core.visibilities import Setup, Visibilities
from triflare.ingest.arrangement import Arrangement, arrange
from triflare.ingest.batches import read_batches
from triflare.ingest.coverage import measure_coverage, require_searchable
from triflare.ingest.description import describe
from triflare.ingest.files import Input, find_datasets
from triflare.ingest.indexed_files import index_dataset
from triflare.ingest.settings import IngestSettings
from triflare.ingest.weight_scale import find_weight_scale


@dataclass(frozen=True)
class OpenedObservation:
    name: str  # its first path, as given, to start a message with
    arrangement: Arrangement

    @property
    def setup(self) -> Setup:
        """The steps and sub-bands that a search would use."""
        return self.arrangement.setup

    @property
    def description(self) -> str:
        return describe(self.arrangement)


def open_observation(paths: Input, settings: IngestSettings) -> OpenedObservation:
    """Read headers and row metadata, and refuse what they already show cannot be searched."""
    datasets = find_datasets(paths)
    name = str(datasets[0].path) + (f" (and {len(datasets) - 1} more)" if len(datasets) > 1 else "")
    inputs = [index_dataset(dataset, settings) for dataset in datasets]
    inputs.sort(key=lambda indexed: (indexed.row_index.stamps["time_s"][0], indexed.dataset.path))
    try:
        return OpenedObservation(name, arrange(inputs, settings))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def read_observation(paths: Input, settings: IngestSettings = IngestSettings()) -> Visibilities:
    """A whole observation in memory, averaged to sub-bands."""
    observation = open_observation(paths, settings)
    setup = observation.setup
    data, weight = np.empty(setup.shape, np.complex64), np.empty(setup.shape, np.float32)
    uvw_m = np.empty((*setup.shape[2:], 3))
    for batch in read_batches(observation.arrangement, range(len(setup.mjd))):
        own = slice(batch.start, batch.start + len(batch.uvw_m))
        data[:, :, own], weight[:, :, own], uvw_m[own] = batch.data, batch.weight, batch.uvw_m
    coverage = measure_coverage(weight, setup.n_antennas)
    require_searchable(observation.name, setup, coverage, observation.arrangement.n_averaged_rows)
    vis = Visibilities(setup, data, weight, uvw_m)
    weight *= find_weight_scale(vis.read, setup, coverage.largest_weight)[:, None]
    return vis
