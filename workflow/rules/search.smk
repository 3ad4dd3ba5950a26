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


rule detect:
    input:
        all_parts_of("detect"),


rule classify:
    input:
        [plan.product("classify") for plan in PLANS.values()],


rule localise:
    input:
        [plan.product("localise") for plan in PLANS.values()],
