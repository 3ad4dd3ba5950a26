"""Plan the simulated observation and draw its steady sky."""

from job import logged, snakemake

from triflare.core.products import load, save
from triflare.simulate.arrays import Array
from triflare.simulate.model import simulate_sky

with logged():
    array = load(snakemake.input[0], Array) if snakemake.input else None
    save(snakemake.output[0], simulate_sky(snakemake.params.settings, snakemake.params.seed, array))
