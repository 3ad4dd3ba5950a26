"""Search one real sky for the pulses that were put in it."""

from functools import partial

from job import logged, snakemake

from triflare.evaluate.depth.trial import run_trial
from triflare.pipeline import search

with logged():
    sky, seed = snakemake.wildcards, snakemake.params.seed
    case = snakemake.params.scene, sky.mode, sky.gains, sky.content, int(sky.sky)
    trial = run_trial(*case, partial(search, seed=seed), seed)
    trial.save(snakemake.output[0])
