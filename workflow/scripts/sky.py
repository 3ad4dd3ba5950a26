"""Phase each field of an observation, and model its steady sky."""

from job import search_stage, snakemake

from triflare.core.products import save
from triflare.measure.settings import LocaliseSettings
from triflare.pipeline import Pipeline


def model_sky() -> None:
    pipeline = Pipeline.stored(
        snakemake.input.visibilities, snakemake.input.mask, snakemake.threads
    )
    localise = LocaliseSettings(field_radius_deg=snakemake.params.field_radius_deg)
    save(snakemake.output[0], pipeline.model_sky(localise))


search_stage(model_sky)
