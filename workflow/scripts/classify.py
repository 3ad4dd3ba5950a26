"""Label an observation's measured triggers."""

from dataclasses import replace

from job import search_stage, snakemake

from triflare.core.products import load, save
from triflare.ingest.product import StoredVisibilities
from triflare.measure.measurements import Measurements
from triflare.pipeline import Pipeline


def classify() -> None:
    source, params = StoredVisibilities(snakemake.input.visibilities), snakemake.params
    measurements = load(snakemake.input.measurements, Measurements)
    pipeline = Pipeline(source, snakemake.threads).with_images(snakemake.input.images)
    result = pipeline.classify(measurements, params.settings, params.seed)
    save(snakemake.output[0], replace(result, description=source.description))


search_stage(classify)
