"""Run one of the sensitivity experiments."""

from job import logged, snakemake

from triflare.evaluate.sensitivity.common import Run
from triflare.evaluate.sensitivity.experiments import run_experiment

with logged():
    run = Run(snakemake.params.settings, snakemake.params.seed)
    run_experiment(snakemake.wildcards.experiment, run, snakemake.output[0])
