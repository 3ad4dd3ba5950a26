# How well the fitted null distributions of the closure statistics hold in Gaussian noise.
rule null_distributions:
    output:
        table=RESULTS / "null_distributions.csv",
        figure=RESULTS / "null_distributions.png",
    log:
        LOGS / "null_distributions.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(5 + 10 * CONFIG.sensitivity.size),
    params:
        **tracked("null_distributions.py", size=CONFIG.sensitivity.size, seed=CONFIG.seed),
    script:
        "../scripts/null_distributions.py"
