"""Measure the dynamic spectrum of one position in one part of an observation."""

from job import search_stage, show_progress, snakemake

from triflare.core.angles import read_position_deg
from triflare.core.threads import using_threads
from triflare.extract.extraction import Extraction
from triflare.ingest.observation import open_channels
from triflare.ingest.origin import trace_origin
from triflare.pipeline import Pipeline
from triflare.planning.jobs import unchanged


def extract_part() -> None:
    inputs, params, wildcards = snakemake.input, snakemake.params, snakemake.wildcards
    stored = Pipeline.stored(inputs.visibilities, inputs.mask, snakemake.threads)
    searched = stored.source.setup, stored.mask, stored.with_images(inputs.images).images
    with unchanged(params.files), using_threads(snakemake.threads):
        channels = open_channels(params.paths, params.ingest)
        position, unit = read_position_deg(params.at), trace_origin(channels.arrangement).flux_unit
        Extraction(channels, *searched, position, unit).write(
            snakemake.output[0], int(wildcards.part), int(wildcards.n_parts), show_progress()
        )


search_stage(extract_part)
