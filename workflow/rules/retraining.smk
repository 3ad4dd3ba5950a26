# Train the default search's model. At the default settings this rebuilds the shipped one.
from triflare.ingest.fingerprint import fingerprint

EXAMPLE_JOBS = 8
RETRAIN = CONFIG.retrain


rule retrain_examples:
    output:
        RESULTS / "models/examples/{part}.h5",
    log:
        LOGS / "retrain/examples.{part}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10 + RETRAIN.scenes / EXAMPLE_JOBS / 10),
    params:
        **tracked(
            "retrain_examples.py",
            scenes=RETRAIN.scenes,
            n_parts=EXAMPLE_JOBS,
            array=RETRAIN.array,
            background=RETRAIN.background,
            ingest=CONFIG.ingest,
            seed=CONFIG.seed,
        ),
        fingerprints=[fingerprint(p).digest for p in (RETRAIN.array, RETRAIN.background) if p],
    script:
        "../scripts/retrain_examples.py"


rule retrain:
    input:
        expand(rules.retrain_examples.output, part=range(EXAMPLE_JOBS)),
    output:
        model=RESULTS / "models/matched.h5",
        figure=RESULTS / "models/reliability.png",
        scores=RESULTS / "models/scores.csv",
        kinds=RESULTS / "models/kinds.csv",
    log:
        LOGS / "retrain/model.log",
    conda:
        ENVIRONMENT
    threads: RETRAIN.n_rates
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
        gpu=int(RETRAIN.device != "cpu"),
    params:
        **tracked("retrain.py", settings=RETRAIN, seed=CONFIG.seed),
    script:
        "../scripts/retrain.py"
