rule summarise:
    input:
        [plan.product(LAST_STAGE) for plan in PLANS.values()],
    output:
        **SUMMARY,
        pictures=directory(PICTURES),
    log:
        LOGS / "report.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.jobs.max_threads
    resources:
        mem_mb=growing(2000, per_input_gb=20),
        runtime=growing(10, per_input_gb=1),
    params:
        **tracked(
            "report.py",
            observations=tuple(OBSERVATIONS),
            settings=CONFIG.report,
            run=tuple((name, getattr(CONFIG, name)) for name in SEARCH_SECTIONS),
        ),
    script:
        "../scripts/report.py"


rule report:
    input:
        rules.summarise.input,  # so that an observation that was refused is tried again
        rules.summarise.output,
