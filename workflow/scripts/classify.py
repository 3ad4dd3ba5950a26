"""Label an observation's measured triggers, and give the placed ones their V/I."""

from dataclasses import replace
from functools import partial

from job import search_stage, snakemake

from triflare.core.products import load, save
from triflare.ingest.observation import open_observation
from triflare.ingest.product import StoredVisibilities
from triflare.measure.measurements import Measurements
from triflare.pipeline import Pipeline
from triflare.planning.jobs import unchanged


def classify() -> None:
    inputs, params = snakemake.input, snakemake.params
    pipeline = Pipeline.stored(inputs.visibilities, inputs.mask, snakemake.threads)
    measurements = load(inputs.measurements, Measurements)
    pipeline = pipeline.with_images(inputs.images)
    result = pipeline.classify(measurements, params.settings, params.seed)
    with unchanged(params.files):
        all_hands = partial(open_observation, params.paths, params.ingest, all_hands=True)
        result = pipeline.add_polarisation(result, all_hands)
    source = StoredVisibilities(inputs.visibilities)
    save(snakemake.output[0], replace(result, description=source.description, origin=source.origin))


search_stage(classify)
