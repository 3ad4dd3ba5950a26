"""Give an observation's leading candidates a position."""

from job import search_stage, snakemake

from triflare.core.candidates import SearchResult
from triflare.core.products import load, save
from triflare.measure.positions import localise_candidates


def localise() -> None:
    result = load(snakemake.input[0], SearchResult)
    result = localise_candidates(result, snakemake.params.settings, threads=snakemake.threads)
    save(snakemake.output[0], result)


search_stage(localise)
