"""Score every trial of one part of an observation."""

from job import search_stage, show_progress, snakemake

from triflare.core.products import save
from triflare.pipeline import Pipeline


def detect() -> None:
    pipeline = Pipeline.stored(
        snakemake.input.visibilities, snakemake.input.mask, snakemake.threads
    )
    scores = pipeline.with_images(snakemake.input.images).score(
        snakemake.params.settings,
        part=int(snakemake.wildcards.part),
        n_parts=int(snakemake.wildcards.n_parts),
        progress=show_progress(),
    )
    save(snakemake.output[0], scores)


search_stage(detect)
