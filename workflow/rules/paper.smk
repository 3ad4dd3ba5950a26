# The paper's tables and figures.


rule paper_cross_snr:
    input:
        **DATASETS,
        models=rules.train.input,
    output:
        cross_snr=in_report("cross_snr.csv", "cross_snr"),
        baseline=in_report("baseline.csv", "baseline"),
        classes=in_report("figures/1_classes.png", "classes"),
        confusion=in_report("figures/3_confusion.png", "confusion"),
    log:
        PAPER_LOGS / "cross_snr.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        **tracked("paper_cross_snr.py", seed=CONFIG.seed),
    script:
        "../scripts/paper_cross_snr.py"


rule paper_dropout_scores:
    input:
        **DATASETS,
        **{f"stages_snr{snr}": search_stages(snr) for snr in SNRS},
        half=expand(rules.paper_half_dropout.output, snr=SNRS),
    output:
        search=in_report("dropout_search.csv", "dropout_search"),
        best=in_report("best_dropout.csv", "best_dropout"),
        best_models=expand(PAPER / "models/snr{snr}/best_dropout.h5", snr=SNRS),
        soft_labels=in_report("figures/2_soft_labels.png", "soft_labels"),
        scores=in_report("figures/4_dropout.png", "dropout"),
        posteriors=[
            in_report("figures/5_posteriors_snr7.png", "posteriors"),
            in_report("figures/6_posteriors_snr4.png", "posteriors"),
        ],
    log:
        PAPER_LOGS / "dropout_scores.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(20),
    params:
        **tracked("paper_dropout_scores.py", settings=CONFIG.paper.dropout, seed=CONFIG.seed),
    script:
        "../scripts/paper_dropout_scores.py"


rule paper_shark_fin:
    input:
        flares=rules.paper_flares.output[0],
        models=expand(
            PAPER / "models/snr{snr}/{rate}_dropout.h5",
            snr=CONFIG.paper.shark_fin.train_snr,
            rate=["best", "half"],
        ),
    output:
        table=in_report("shark_fin{background}.csv", "shark_fin"),
        confidence=in_report("figures/7_confidence{background}.png", "confidence"),
        offset=in_report("figures/8_offset{background}.png", "offset"),
    log:
        PAPER_LOGS / "shark_fin{background}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        **tracked("paper_shark_fin.py", passes=CONFIG.paper.dropout.passes, seed=CONFIG.seed),
    script:
        "../scripts/paper_shark_fin.py"


rule paper_provenance:
    output:
        PAPER / "run_settings.yaml",
        PAPER / "run_versions.txt",
    log:
        PAPER_LOGS / "provenance.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        **tracked("paper_provenance.py", seed=CONFIG.seed, paper=CONFIG.paper),
    script:
        "../scripts/paper_provenance.py"


rule evaluate:
    input:
        rules.paper_cross_snr.output,
        rules.paper_dropout_scores.output,
        expand(rules.paper_shark_fin.output, background=BACKGROUNDS),
        rules.paper_provenance.output,


rule paper:
    input:
        rules.evaluate.input,
