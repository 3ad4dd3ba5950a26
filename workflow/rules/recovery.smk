# Injection and recovery, on the same sub-bands that a search reads.
import re

RECOVERY = RESULTS / "recovery"


rule recover_pulses:
    input:
        parts_of("ingest"),
    output:
        PRODUCTS / "{observation}/recovery.h5",
    log:
        LOGS / "{observation}/recovery.log",
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=by_part_size(4000 + 2000 * CONFIG.recovery.memory_gb, per_gb=60),
        runtime=by_part_size(240 if USES_IMAGES else 30, per_gb=10),
    params:
        **tracked(
            "recover.py",
            settings=CONFIG.recovery,
            detect=CONFIG.detect,
            classify=CONFIG.classify,
            localise=CONFIG.localise,
            imaging=CONFIG.imaging,
            seed=CONFIG.seed,
        ),
        models=[fingerprint(model).digest for model in [*MODELS, PACKAGE / "models"]],
    script:
        "../scripts/recover.py"


rule summarise_recovery:
    input:
        expand(rules.recover_pulses.output, observation=PLANS),
    output:
        table=RECOVERY / "completeness.csv",
        half_points=RECOVERY / "half_points.csv",
        settings=RECOVERY / "run_settings.yaml",
        versions=RECOVERY / "run_versions.txt",
    log:
        LOGS / "recovery.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=keeping_changes(RECOVERY / "completeness.csv", growing(10 + len(PLANS) / 30)),
    params:
        **tracked(
            "recovery_report.py",
            observations=tuple(OBSERVATIONS),
            also_writes=(".", "|".join(re.escape(f"{slug}.png") for slug in PLANS)),
            run=tuple((name, getattr(CONFIG, name)) for name in (*SEARCH_SECTIONS, "recovery")),
        ),
    script:
        "../scripts/recovery_report.py"


rule recover:
    input:
        rules.summarise_recovery.input,  # so that an observation that was refused is tried again
        rules.summarise_recovery.output,
