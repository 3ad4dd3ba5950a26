"""Label an observation's measured triggers."""

from dataclasses import replace

from job import search_stage, snakemake

from triflare.core.products import load, save
from triflare.ingest.product import StoredVisibilities
from triflare.measure.measurements import Measurements
from triflare.pipeline import Pipeline


def classify() -> None:
    inputs, params = snakemake.input, snakemake.params
    pipeline = Pipeline.stored(inputs.visibilities, inputs.mask, snakemake.threads)
    measurements = load(inputs.measurements, Measurements)
    result = pipeline.with_images(inputs.images).classify(
        measurements, params.settings, params.seed
    )
    source = StoredVisibilities(inputs.visibilities)
    save(snakemake.output[0], replace(result, description=source.description, origin=source.origin))


search_stage(classify)
