# The paper's networks: hard labels, soft labels, and the search for a dropout rate.
rule paper_hard_labels:
    input:
        **DATASET,
    output:
        PAPER / "models/snr{snr}/hard_labels.h5",
    log:
        PAPER_LOGS / "hard_labels.snr{snr}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(TRAINING_MINUTES),
        gpu=TRAINING_GPUS,
    params:
        **tracked(
            "paper_train.py",
            settings=CONFIG.paper.train,
            rate=0.0,
            soft_label_std=None,
            seed=CONFIG.seed,
        ),
    script:
        "../scripts/paper_train.py"


use rule paper_hard_labels as paper_half_dropout with:
    output:
        PAPER / "models/snr{snr}/half_dropout.h5",
    log:
        PAPER_LOGS / "half_dropout.snr{snr}.log",
    params:
        **tracked(
            "paper_train.py",
            settings=CONFIG.paper.train,
            rate=0.5,
            soft_label_std=CONFIG.paper.dropout.soft_label_std,
            seed=CONFIG.seed,
        ),


checkpoint paper_random_rates:
    input:
        **DATASET,
    output:
        models=PAPER / "models/snr{snr}/random_rates.h5",
        best_rate=PAPER / "models/snr{snr}/random_rates.best.txt",
    log:
        PAPER_LOGS / "random_rates.snr{snr}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(TRAINING_MINUTES * CONFIG.paper.dropout.n_rates),
        gpu=TRAINING_GPUS,
    params:
        **SEARCH_PARAMS,
    script:
        "../scripts/paper_dropout_search.py"


rule paper_narrowed_rates:
    input:
        **DATASET,
        first_stage=rules.paper_random_rates.output.models,
    output:
        models=PAPER / "models/snr{snr}/rates_around_{rate}.h5",
    log:
        PAPER_LOGS / "rates_around_{rate}.snr{snr}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(TRAINING_MINUTES * CONFIG.paper.dropout.n_rates),
        gpu=TRAINING_GPUS,
    params:
        **SEARCH_PARAMS,
    script:
        "../scripts/paper_dropout_search.py"


# Rebuilds triflare/models/paper.h5, the model of `--method paper`.
rule paper_model:
    output:
        RESULTS / "models/paper.h5",
    log:
        LOGS / "paper_model.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
        gpu=TRAINING_GPUS,
    params:
        **tracked("paper_model.py", device=CONFIG.paper.train.device, seed=CONFIG.seed),
    script:
        "../scripts/paper_model.py"


rule train:
    input:
        expand(rules.paper_hard_labels.output, snr=SNRS),


rule dropout_search:
    input:
        PAPER / "dropout_search.csv",
