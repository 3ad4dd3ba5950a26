"""Difference the segments, and keep the labelled steps."""

from job import logged, snakemake

from triflare.core.products import load, save
from triflare.core.visibilities import Visibilities
from triflare.filters.difference import difference
from triflare.paper.dataset import Truth, labelled_steps

with logged():
    differences = difference(load(snakemake.input.segments, Visibilities))
    save(snakemake.output[0], labelled_steps(differences, load(snakemake.input.truth, Truth)))
