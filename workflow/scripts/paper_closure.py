"""Form the composite closure products of differenced visibilities."""

from job import logged, snakemake

from triflare.closure.paper_features import measure_closure_products
from triflare.core.products import load, save
from triflare.core.visibilities import Visibilities

with logged():
    differences = load(snakemake.input[0], Visibilities)
    save(snakemake.output[0], measure_closure_products(differences, snakemake.params.settings))
