"""Measure every trigger of an observation."""

from job import search_stage, snakemake

from triflare.core.products import load, save
from triflare.detect.triggers import Detections
from triflare.pipeline import Pipeline


def measure() -> None:
    pipeline = Pipeline.stored(
        snakemake.input.visibilities, snakemake.input.mask, snakemake.threads
    )
    pipeline = pipeline.with_images(snakemake.input.images)
    detections = load(snakemake.input.triggers, Detections)
    save(snakemake.output[0], pipeline.measure(detections, snakemake.params.settings))


search_stage(measure)
