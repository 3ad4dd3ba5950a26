"""Merge an observation's scores and find its triggers."""

from job import search_stage, snakemake

from triflare.core.products import load, save
from triflare.detect.scores import Scores, merge_scores
from triflare.pipeline import Pipeline


def find_triggers() -> None:
    pipeline = Pipeline.stored(
        snakemake.input.visibilities, snakemake.input.mask, snakemake.threads
    )
    pipeline, params = pipeline.with_images(snakemake.input.images), snakemake.params
    scores = merge_scores([load(path, Scores) for path in snakemake.input.scores])
    save(
        snakemake.output[0], pipeline.find_triggers(scores, params.max_false_alarms, params.imaging)
    )


search_stage(find_triggers)
