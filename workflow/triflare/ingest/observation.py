"""Open an observation: one or more files that follow one another in time or frequency."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from triflare.core.errors import InputError
from triflare.core.visibilities import Setup, Visibilities
from triflare.ingest.arrangement import Arrangement, arrange
from triflare.ingest.batches import read_batches
from triflare.ingest.channels import MAX_CHANNELS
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

    def stream(self, steps: range) -> Iterator[Visibilities]:
        """Those steps, a few at a time. Each piece is valid until the next is read."""
        for start, data, weight, uvw_m in read_batches(self.arrangement, steps):
            setup = self.setup.select_steps(slice(start, start + len(uvw_m)))
            yield Visibilities(setup, data, weight, uvw_m)


def open_observation(
    paths: Input, settings: IngestSettings, *, all_hands: bool = False
) -> OpenedObservation:
    """Read headers and row metadata, and refuse what they already show cannot be searched.

    With `all_hands`, the cross hands follow those that are searched.
    """
    datasets = find_datasets(paths)
    name = str(datasets[0].path) + (f" (and {len(datasets) - 1} more)" if len(datasets) > 1 else "")
    inputs = [index_dataset(dataset, settings, all_hands) for dataset in datasets]
    inputs.sort(key=lambda indexed: (indexed.row_index.stamps["time_s"][0], indexed.dataset.path))
    try:
        return OpenedObservation(name, arrange(inputs, settings, all_hands))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def open_channels(paths: Input, settings: IngestSettings) -> OpenedObservation:
    """The steps that a search uses, with every channel and every hand."""
    return open_observation(paths, replace(settings, subbands=MAX_CHANNELS), all_hands=True)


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
