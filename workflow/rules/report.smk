rule summarise:
    input:
        [plan.product(LAST_STAGE) for plan in PLANS.values()],
    output:
        **SUMMARY,
        totals=NOTICES.with_name("totals.txt"),
        notices=NOTICES,
    log:
        LOGS / "report.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.jobs.max_threads
    resources:
        mem_mb=growing(2000, per_input_gb=20),
        runtime=keeping_changes(SUMMARY["table"], summary_minutes),
    params:
        **tracked(
            "report.py",
            observations=tuple(OBSERVATIONS),
            also_writes=("candidate_pictures", r"[1-9]\d*\.png"),
            settings=CONFIG.report,
            run=tuple((name, getattr(CONFIG, name)) for name in SEARCH_SECTIONS),
            users_files=[fingerprint(path).digest for path in (RESULTS / VERDICTS, *CATALOGUES)],
        ),
    script:
        "../scripts/report.py"


rule report:
    input:
        rules.summarise.input,  # so that an observation that was refused is tried again
        rules.summarise.output,
