"""Open each dataset with its format's reader. A format's library is imported only if needed."""

from collections.abc import Callable
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from functools import cache, partial

from triflare.core.errors import InputError
from triflare.ingest import files
from triflare.ingest.reader import Header, Reader
from triflare.ingest.refusals import damaged, reading
from triflare.ingest.row_index import RowIndex, index_rows
from triflare.ingest.sample_traits import SampleTraits, probe_samples
from triflare.ingest.settings import IngestSettings


@dataclass(frozen=True)
class IndexedFile:
    """One indexed dataset. It holds no file open, since an observation may have hundreds."""

    dataset: files.Dataset
    header: Header
    row_index: RowIndex
    traits: SampleTraits
    open: Callable[[], Reader]


def index_dataset(
    dataset: files.Dataset, settings: IngestSettings, all_hands: bool = False
) -> IndexedFile:
    with reading(dataset.path):
        open_reader = _choose_reader(dataset, settings, all_hands)
        with closing(open_reader()) as reader:
            header, row_index = reader.header, index_rows(reader)
            if not len(row_index.stamps):
                raise InputError(
                    f"no cross-correlations with a valid time in its {header.n_rows} rows"
                )
            if not set(row_index.stamps["window"]) <= set(header.windows):
                raise damaged("its rows name a spectral window that it does not describe")
            traits = probe_samples(reader, row_index.stamps)
        if not traits.has_weights and dataset.format == files.MEASUREMENT_SET:
            open_reader = partial(open_reader, use_spectrum=False)
            with closing(open_reader()) as reader:
                traits = probe_samples(reader, row_index.stamps)
    return IndexedFile(dataset, header, row_index, traits, open_reader)


def _choose_reader(
    dataset: files.Dataset, settings: IngestSettings, all_hands: bool
) -> Callable[..., Reader]:
    if dataset.format == files.MEASUREMENT_SET:
        from triflare.ingest.formats.ms import MeasurementSetReader

        return partial(MeasurementSetReader, dataset.path, settings.data_column)
    if dataset.format == files.UVH5:
        from triflare.ingest.formats.uvh5 import Uvh5Reader

        return partial(Uvh5Reader, dataset.path, all_hands)
    if dataset.format == files.UVFITS:
        from triflare.ingest.formats.uvfits import UvfitsReader

        return partial(copy, UvfitsReader(dataset.path))  # its header is parsed once
    if dataset.format == files.UVDATA:
        from triflare.ingest.formats.uvdata import open_uvdata

        return cache(partial(open_uvdata, dataset.in_memory))
    if dataset.format == files.MIRIAD:
        from triflare.ingest.formats.miriad import open_miriad

        return cache(partial(open_miriad, dataset.path))  # read once, and shared
    from triflare.ingest.formats.mwa import MwaReader

    return cache(partial(MwaReader, dataset.members))
