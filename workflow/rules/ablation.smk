# The experiment behind the table in docs/imaging.md.
ABLATION_SKIES = {"extended": 8, "bright": 4, "whole": 2}  # how many of each kind


rule ablation_sky:
    output:
        RESULTS / "ablation/skies/{kind}-{sky}.csv",
    log:
        LOGS / "ablation/{kind}-{sky}.log",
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
        [
            expand(rules.ablation_sky.output, kind=kind, sky=range(n))
            for kind, n in ABLATION_SKIES.items()
        ],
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
