"""Fit the depth over all the skies."""

import pandas as pd
from job import logged, snakemake

from triflare.evaluate.depth.labels import label_table
from triflare.evaluate.depth.summary import depth_figure, depth_table, false_alarm_table, tabulate
from triflare.evaluate.depth.trial import Trial
from triflare.evaluate.outputs import write_figure, write_table

with logged():
    trials = [Trial.load(path) for path in snakemake.input if path.endswith(".json")]
    pulses = tabulate(trials, "pulses")
    depths = depth_table(pulses)
    write_table(snakemake.output.depth, depths)
    write_table(snakemake.output.pulses, pulses)
    write_table(snakemake.output.strays, tabulate(trials, "strays"))
    write_table(snakemake.output.false_alarms, false_alarm_table(trials))
    skies = [pd.read_csv(path) for path in snakemake.input.labels]
    write_table(snakemake.output.labels, label_table(skies, depths))
    write_figure(snakemake.output.figure, depth_figure(depths))
