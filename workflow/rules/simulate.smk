# The observation that stands as <simulated> in a sample sheet.
rule copy_array:
    output:
        COPIED_ARRAY,
    log:
        LOGS / "simulated_array.log",
    group:
        "simulation"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        **tracked("copy_array.py", path=ARRAY, fingerprint=fingerprint(ARRAY).digest),
    script:
        "../scripts/copy_array.py"


rule simulate_observed_sky:
    input:
        [COPIED_ARRAY] if ARRAY.exists() and ARRAY.suffix.lower() != ".cfg" else [],
    output:
        RESULTS / "simulated/sky.h5",
    log:
        LOGS / "simulated_sky.log",
    group:
        "simulation"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        **tracked("simulate_sky.py", settings=CONFIG.simulate, seed=CONFIG.seed),
        layout=fingerprint(ARRAY).digest,
    script:
        "../scripts/simulate_sky.py"


rule inject_events:
    input:
        rules.simulate_observed_sky.output,
    output:
        observation=directory(SIMULATED_FILE) if CONFIG.inject.format == "ms" else SIMULATED_FILE,
        truth=RESULTS / "simulated/truth.csv",
    log:
        LOGS / "simulated_events.log",
    group:
        "simulation"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10 + CONFIG.simulate.n_steps * CONFIG.simulate.n_channels / 20_000),
    params:
        **tracked("inject.py", settings=CONFIG.inject, seed=CONFIG.seed),
    script:
        "../scripts/inject.py"
