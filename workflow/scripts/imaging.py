"""Subtract the steady sky from one part of an observation, and image what is left."""

from job import search_stage, show_progress, snakemake

from triflare.core.products import load
from triflare.pipeline import Pipeline
from triflare.sky.survey import Sky


def image() -> None:
    Pipeline.stored(snakemake.input.visibilities, snakemake.input.mask, snakemake.threads).image(
        snakemake.output[0],
        load(snakemake.input.sky, Sky),
        snakemake.params.settings,
        part=int(snakemake.wildcards.part),
        n_parts=int(snakemake.wildcards.n_parts),
        progress=show_progress(),
    )


search_stage(image)
