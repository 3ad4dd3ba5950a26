rule ingest_part:
    input:
        simulated_input,
    output:
        PRODUCTS / "{observation}/ingest.{part}of{n_parts}.h5",
    log:
        LOGS / "{observation}/ingest.{part}of{n_parts}.log",
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=ingest_memory_mb,
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("ingest.py", settings=CONFIG.ingest),
        paths=raw_paths,
        fingerprints=planned("fingerprints"),
    script:
        "../scripts/ingest.py"


rule detect_part:
    input:
        parts_of("ingest"),
    output:
        PRODUCTS / "{observation}/detect.{part}of{n_parts}.h5",
    log:
        LOGS / "{observation}/detect.{part}of{n_parts}.log",
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(2000, per_gb=60),
        runtime=by_part_size(10, per_gb=20 if CONFIG.detect.dm_max else 2),
        gpu=int(CONFIG.detect.device == "cuda"),
    params:
        **tracked("detect.py", settings=CONFIG.detect),
    script:
        "../scripts/detect.py"


rule classify_events:
    input:
        visibilities=parts_of("ingest"),
        scores=parts_of("detect"),
    output:
        PRODUCTS / "{observation}/classify.h5",
    log:
        LOGS / "{observation}/classify.log",
    group:
        "candidates"
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(2000, per_gb=60),
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("classify.py", settings=CONFIG.classify, seed=CONFIG.seed),
        models=[fingerprint(model).digest for model in MODELS],
    script:
        "../scripts/classify.py"


rule localise_candidates:
    input:
        PRODUCTS / "{observation}/classify.h5",
    output:
        PRODUCTS / "{observation}/localise.h5",
    log:
        LOGS / "{observation}/localise.log",
    group:
        "candidates"
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=growing(2000, per_input_gb=4000),
        runtime=growing(10, per_input_gb=20),
    params:
        **tracked("localise.py", settings=CONFIG.localise),
    script:
        "../scripts/localise.py"


rule summarise:
    input:
        [plan.product("localise") for plan in PLANS.values()],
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


rule ingest:
    input:
        all_parts_of("ingest"),


rule detect:
    input:
        all_parts_of("detect"),


rule classify:
    input:
        [plan.product("classify") for plan in PLANS.values()],


rule localise:
    input:
        rules.summarise.input,


rule report:
    input:
        rules.summarise.input,  # so that an observation that was refused is tried again
        rules.summarise.output,
