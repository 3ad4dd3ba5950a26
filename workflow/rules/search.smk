LAST_STAGE = "classify"  # whose product is the result of an observation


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


rule find_triggers:
    input:
        visibilities=parts_of("ingest"),
        scores=parts_of("detect"),
    output:
        PRODUCTS / "{observation}/triggers.h5",
    log:
        LOGS / "{observation}/triggers.log",
    group:
        "candidates"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=by_part_size(2000, per_gb=60),
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("triggers.py", max_false_alarms=CONFIG.classify.max_false_alarms),
    script:
        "../scripts/triggers.py"


rule localise_candidates:
    input:
        visibilities=parts_of("ingest"),
        triggers=PRODUCTS / "{observation}/triggers.h5",
    output:
        PRODUCTS / "{observation}/measure.h5",
    log:
        LOGS / "{observation}/measure.log",
    group:
        "candidates"
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(2000, per_gb=60),
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("measure.py", settings=CONFIG.localise),
    script:
        "../scripts/measure.py"


rule classify_events:
    input:
        visibilities=parts_of("ingest"),
        measurements=PRODUCTS / "{observation}/measure.h5",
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


rule detect:
    input:
        [plan.product("triggers") for plan in PLANS.values()],


rule measure:
    input:
        [plan.product("measure") for plan in PLANS.values()],


rule localise:
    input:
        rules.measure.input,


rule classify:
    input:
        [plan.product("classify") for plan in PLANS.values()],
