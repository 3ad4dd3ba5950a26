"""Write the table of completeness, and a plot for each observation."""

from pathlib import Path

from job import logged, snakemake

from triflare.core.products import load
from triflare.evaluate.recovery.completeness import Completeness
from triflare.evaluate.recovery.outputs import draw_completeness, write_table
from triflare.planning.refusals import find_refusal
from triflare.report.provenance import describe_run

with logged():
    folder, results = Path(snakemake.output[0]), {}
    for observation, product in zip(snakemake.params.observations, snakemake.input, strict=True):
        if not find_refusal([product]):
            results[observation.name] = result = load(product, Completeness)
            draw_completeness(folder / f"{observation.slug}.png", observation.name, result)
    write_table(folder / "completeness.csv", results)
    for name, text in describe_run(dict(snakemake.params.run)).items():
        (folder / name).write_text(text)
