"""The CPU time of `extract` beside that of `ingest`, on one Measurement Set in the page cache."""

import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import triflare
from triflare.extract.extraction import Extraction
from triflare.ingest.observation import open_channels
from triflare.ingest.product import StoredVisibilities, ingest
from triflare.inject.polarised import observe_polarised
from triflare.inject.real_sky import plan_real_sky
from triflare.simulate.modes import MODES
from triflare.simulate.writers.files import write_observation


@contextmanager
def timed(name):
    start = time.process_time()
    yield
    print(f"{name:<24}{time.process_time() - start:6.2f} s")


with TemporaryDirectory() as folder:
    path, product = Path(folder, "askap.ms"), Path(folder, "ingest.h5")
    mode, settings = replace(MODES["askap"], n_channels=288, n_steps=24), triflare.IngestSettings()
    truth = plan_real_sky(np.random.default_rng(1), mode, extras=["smearing"])
    write_observation(path, observe_polarised(truth, []))
    ingest(path, product, settings)  # once more, to load the kernels
    with timed("ingest"):
        ingest(path, product, settings)
    pipeline = triflare.Pipeline(StoredVisibilities([product]))
    searched = triflare.DetectSettings(), triflare.ImagingSettings(), triflare.LocaliseSettings()
    position = tuple(np.degrees(truth.setup.phase_centre_rad[0]) + 0.2)
    with pipeline.imaged(*searched) as pipeline:
        setup, images = pipeline.source.setup, pipeline.images
        print(f"{setup.shape[0]} sub-bands. {images.sky.fields[0].remark}")
        for name, sky in (("(loading)", images), ("extract", images), ("without a sky", None)):
            with timed(name):
                channels = open_channels(path, settings)
                Extraction(channels, setup, None, sky, position).write(Path(folder, "extract.h5"))
