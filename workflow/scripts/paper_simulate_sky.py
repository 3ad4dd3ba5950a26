"""Simulate the paper's static skies with CASA."""

from pathlib import Path

from job import logged, show_progress, snakemake

from triflare.paper.skies import simulate_skies

with logged():
    params = snakemake.params
    simulate_skies(Path(snakemake.output[0]), params.settings, params.seed, show_progress())
