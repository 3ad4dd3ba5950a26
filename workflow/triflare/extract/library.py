"""`triflare extract` in Python."""

from pathlib import Path
from tempfile import TemporaryDirectory

from triflare.core.angles import read_position_deg
from triflare.core.threads import using_threads
from triflare.detect.settings import DetectSettings
from triflare.extract.extraction import Extraction
from triflare.extract.spectrum import DynamicSpectrum
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.files import Input
from triflare.ingest.observation import open_channels
from triflare.ingest.origin import trace_origin
from triflare.ingest.product import stored_temporarily
from triflare.ingest.settings import IngestSettings
from triflare.measure.settings import LocaliseSettings
from triflare.pipeline import Pipeline
from triflare.planning.ownership import copy_into_results


def extract_position(
    observation: Input,
    ra: float | str,
    dec: float | str,
    *,
    ingest: IngestSettings = IngestSettings(),
    localise: LocaliseSettings = LocaliseSettings(),
    imaging: ImagingSettings = ImagingSettings(),
    threads: int = 1,
) -> DynamicSpectrum:
    """From a file, the several files of one observation, or a UVData, at an ICRS position in
    degrees or sexagesimal. Raises InputError if that cannot be done."""
    position, channels = read_position_deg(f"{ra} {dec}"), open_channels(observation, ingest)
    unit = trace_origin(channels.arrangement).flux_unit
    with (
        stored_temporarily(observation, ingest, threads=threads) as source,
        Pipeline(source, threads).imaged(DetectSettings(), imaging, localise) as pipeline,
        using_threads(threads),
    ):
        searched = source.setup, pipeline.mask, pipeline.images
        return Extraction(channels, *searched, position, unit).in_memory()


def write_extraction(
    folder: str | Path, spectra: dict[str, DynamicSpectrum], dm: float = 0.0, period_s: float = 0.0
) -> None:
    """Write the files that the command does, for spectra by their observations' names. It replaces
    only those that the folder's ledger shows to be triflare's, unchanged."""
    from triflare.extract.outputs import write_files

    with TemporaryDirectory(prefix="triflare.") as scratch:
        write_files(Path(scratch), spectra, dm, period_s)
        copy_into_results(Path(scratch), Path(folder).expanduser(), "folded")
