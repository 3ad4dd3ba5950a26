# The paper's data: two ATCA sets, and the Shark-Fin flare on each background.
rule paper_simulate_sky:
    output:
        directory(PAPER / "data/skies"),
    log:
        PAPER_LOGS / "simulate_sky.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10 + CONFIG.paper.skies.n_skies / 50),
    params:
        **tracked("paper_simulate_sky.py", settings=CONFIG.paper.skies, seed=CONFIG.seed),
    script:
        "../scripts/paper_simulate_sky.py"


rule paper_inject:
    input:
        rules.paper_simulate_sky.output,
    output:
        segments=PAPER / "data/snr{snr}/segments.h5",
        truth=DATASET["truth"],
    log:
        PAPER_LOGS / "inject.snr{snr}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500 + CONFIG.paper.events.samples_per_class / 10),
        runtime=growing(10 + CONFIG.paper.events.samples_per_class / 5000),
    params:
        **tracked("paper_inject.py", settings=CONFIG.paper.events, seed=CONFIG.seed),
    script:
        "../scripts/paper_inject.py"


rule paper_difference:
    input:
        segments=rules.paper_inject.output.segments,
        truth=DATASET["truth"],
    output:
        PAPER / "data/snr{snr}/differences.h5",
    log:
        PAPER_LOGS / "difference.snr{snr}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, per_input_gb=2500),
        runtime=growing(10, per_input_gb=5),
    params:
        **tracked("paper_difference.py"),
    script:
        "../scripts/paper_difference.py"


rule paper_closure:
    input:
        rules.paper_difference.output,
    output:
        DATASET["closure"],
    log:
        PAPER_LOGS / "closure.snr{snr}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, per_input_gb=10_000),
        runtime=growing(10),
    params:
        **tracked("paper_closure.py", settings=CONFIG.paper.closure),
    script:
        "../scripts/paper_closure.py"


rule paper_background:
    output:
        PAPER / "data/background{background}.h5",
    log:
        PAPER_LOGS / "background{background}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        **tracked(
            "paper_background.py",
            mwa=CONFIG.paper.shark_fin.mwa,
            subbands=CONFIG.paper.shark_fin.subbands,
            data_column=CONFIG.ingest.data_column,
            seed=CONFIG.seed,
        ),
        name=lambda wildcards: BACKGROUNDS[wildcards.background],
        fingerprint=lambda wildcards: fingerprint(Path(BACKGROUNDS[wildcards.background])),
    script:
        "../scripts/paper_background.py"


rule paper_flares:
    input:
        rules.paper_background.output,
    output:
        PAPER / "data/flares{background}.h5",
    log:
        PAPER_LOGS / "flares{background}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, per_input_gb=6000),
        runtime=growing(10, per_input_gb=20),
    params:
        **tracked(
            "paper_flares.py",
            n_positions=CONFIG.paper.shark_fin.n_positions,
            max_offset_deg=CONFIG.paper.shark_fin.max_offset_deg,
            closure=CONFIG.paper.closure,
        ),
        name=lambda wildcards: BACKGROUNDS[wildcards.background],
    script:
        "../scripts/paper_flares.py"


rule difference:
    input:
        expand(rules.paper_difference.output, snr=SNRS),


rule closure:
    input:
        DATASETS["closure"],
