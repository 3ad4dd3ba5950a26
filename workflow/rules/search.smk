from triflare.detect.methods import METHODS, uses_images

LAST_STAGE = "classify"  # whose product is the result of an observation
USES_IMAGES = uses_images(CONFIG.detect.method, CONFIG.imaging)
IMAGES = parts_of("imaging") if USES_IMAGES else []
USES_MASK = METHODS[CONFIG.detect.method].cleans
MASK = parts_of("flag") if USES_MASK else []


rule flag_part:
    input:
        parts_of("ingest"),
    output:
        PRODUCTS / "{observation}/flag.{part}of{n_parts}.h5",
    log:
        LOGS / "{observation}/flag.{part}of{n_parts}.log",
    group:
        group_of_parts
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(1500, per_gb=0),  # it holds one sub-band of a stretch at a time
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("flag.py"),
    script:
        "../scripts/flag.py"


rule model_sky:
    input:
        visibilities=parts_of("ingest"),
        mask=MASK,
    output:
        PRODUCTS / "{observation}/sky.h5",
    log:
        LOGS / "{observation}/sky.log",
    group:
        group_of_parts
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(3000, per_gb=0),  # it reads a sample of each field
        runtime=by_part_size(30, per_gb=2),
    params:
        **tracked("sky.py", field_radius_deg=CONFIG.localise.field_radius_deg),
    script:
        "../scripts/sky.py"


rule image_part:
    input:
        visibilities=parts_of("ingest"),
        mask=MASK,
        sky=PRODUCTS / "{observation}/sky.h5",
    output:
        PRODUCTS / "{observation}/imaging.{part}of{n_parts}.h5",
    log:
        LOGS / "{observation}/imaging.{part}of{n_parts}.log",
    group:
        group_of_parts
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(4000, per_gb=0),  # it holds one chunk at a time
        runtime=by_part_size(30, per_gb=20 if CONFIG.detect.dm_max else 10),
    params:
        **tracked("imaging.py", settings=CONFIG.detect),
    script:
        "../scripts/imaging.py"


rule detect_part:
    input:
        visibilities=parts_of("ingest"),
        mask=MASK,
        images=IMAGES,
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
        mask=MASK,
        images=IMAGES,
        scores=parts_of("detect"),
    output:
        PRODUCTS / "{observation}/triggers.h5",
    log:
        LOGS / "{observation}/triggers.log",
    group:
        "candidates"
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(2000 + 1000 * USES_IMAGES, per_gb=60),
        runtime=by_part_size(10, per_gb=10),
    params:
        **tracked(
            "triggers.py",
            max_false_alarms=CONFIG.classify.max_false_alarms,
            imaging=CONFIG.imaging,
        ),
    script:
        "../scripts/triggers.py"


rule localise_candidates:
    input:
        visibilities=parts_of("ingest"),
        mask=MASK,
        images=IMAGES,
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
        mask=MASK,
        images=IMAGES,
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
        mem_mb=rereading(by_part_size(2000, per_gb=60)),
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("classify.py", settings=CONFIG.classify, seed=CONFIG.seed, ingest=CONFIG.ingest),
        paths=raw_paths,
        files=planned("fingerprints"),
        models=[fingerprint(model).digest for model in MODELS],
    script:
        "../scripts/classify.py"


rule flag:
    input:
        all_parts_of("flag") if USES_MASK else [],


rule sky:
    input:
        [plan.product("sky") for plan in PLANS.values() if USES_IMAGES],


rule imaging:
    input:
        all_parts_of("imaging") if USES_IMAGES else [],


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
