"""Simulate or read one background of the Shark-Fin experiment."""

from pathlib import Path

from job import logged, snakemake

from triflare.core.products import save
from triflare.ingest.settings import IngestSettings
from triflare.paper.backgrounds import make_background

with logged():
    params, out = snakemake.params, Path(snakemake.output[0])
    reading = IngestSettings(data_column=params.data_column, subbands=params.subbands)
    save(out, make_background(params.name, params.mwa, reading, params.seed, out.parent))
