# The experiment behind the table in docs/imaging.md.
ABLATION_SKIES = 8  # each mode calibrated and raw


rule ablation_sky:
    output:
        RESULTS / "ablation/skies/{sky}.csv",
    log:
        LOGS / "ablation/{sky}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(15),
    params:
        **tracked("ablation_sky.py", seed=CONFIG.seed),
    script:
        "../scripts/ablation_sky.py"


rule ablation:
    input:
        expand(rules.ablation_sky.output, sky=range(ABLATION_SKIES)),
    output:
        RESULTS / "ablation/ablation.csv",
    log:
        LOGS / "ablation/summary.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        **tracked("ablation.py"),
    script:
        "../scripts/ablation.py"
