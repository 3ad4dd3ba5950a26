# The experiments behind docs/sensitivity.md.
from triflare.evaluate.sensitivity.settings import EXPERIMENTS
from triflare.ingest.fingerprint import fingerprint


rule sensitivity_experiment:
    output:
        RESULTS / "sensitivity/{experiment}.csv",
    log:
        LOGS / "sensitivity/{experiment}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(10 + 20 * CONFIG.sensitivity.size),
    params:
        **tracked("sensitivity.py", settings=CONFIG.sensitivity, seed=CONFIG.seed),
        models=fingerprint(PACKAGE / "models").digest,
    script:
        "../scripts/sensitivity.py"


rule sensitivity:
    input:
        expand(rules.sensitivity_experiment.output, experiment=EXPERIMENTS),
