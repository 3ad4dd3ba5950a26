"""Search one real sky that is full of pulses, interference and faults."""

from functools import partial

from job import logged, snakemake

from triflare.evaluate.depth.labels import label_sky
from triflare.evaluate.outputs import write_table
from triflare.pipeline import search

with logged():
    sky, seed = snakemake.wildcards, snakemake.params.seed
    case = snakemake.params.scene, sky.mode, sky.gains, int(sky.sky)
    write_table(snakemake.output[0], label_sky(*case, partial(search, seed=seed), seed))
