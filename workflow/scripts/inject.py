"""Add noise, transients and interference to the simulated sky, and write it with its truth."""

from job import logged, snakemake

from triflare.core.products import load
from triflare.inject.observation import inject
from triflare.simulate.model import SkyModel

with logged():
    inject(
        load(snakemake.input[0], SkyModel),
        snakemake.params.settings,
        snakemake.output.observation,
        snakemake.output.truth,
        snakemake.params.seed,
    )
