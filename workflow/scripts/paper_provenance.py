"""Save the settings and versions that repeat the paper's experiments."""

from pathlib import Path

from job import logged, snakemake

from triflare.report.provenance import describe_run

with logged():
    texts = describe_run({"seed": snakemake.params.seed, "paper": snakemake.params.paper})
    for path in map(Path, snakemake.output):
        path.write_text(texts[path.name])
