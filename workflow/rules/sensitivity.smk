# The experiments behind docs/sensitivity.md.
import shutil

from triflare.evaluate.sensitivity.settings import EXPERIMENTS
from triflare.ingest.fingerprint import fingerprint


rule sensitivity_experiment:
    output:
        RESULTS / "sensitivity/{experiment}.csv",
    log:
        LOGS / "sensitivity/{experiment}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(10 + (1000 if CONFIG.sensitivity.imaging else 20) * CONFIG.sensitivity.size),
    params:
        **tracked("sensitivity.py", settings=CONFIG.sensitivity, seed=CONFIG.seed),
        models=fingerprint(PACKAGE / "models").digest,
    script:
        "../scripts/sensitivity.py"


rule depth_sky:
    output:
        RESULTS / "depth/skies/{mode}-{gains}-{content}-{sky}.json",
    log:
        LOGS / "depth/{mode}-{gains}-{content}-{sky}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(15),
    params:
        **tracked("depth_sky.py", scene=CONFIG.depth.scene, seed=CONFIG.seed),
        models=fingerprint(PACKAGE / "models").digest,
    script:
        "../scripts/depth_sky.py"


rule depth_labels:
    output:
        RESULTS / "depth/labels/{mode}-{gains}-{sky}.csv",
    log:
        LOGS / "depth/labels-{mode}-{gains}-{sky}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(15),
    params:
        **tracked("depth_labels.py", scene=CONFIG.depth.scene, seed=CONFIG.seed),
        models=fingerprint(PACKAGE / "models").digest,
    script:
        "../scripts/depth_labels.py"


rule depth_wsclean:
    output:
        RESULTS / "depth/wsclean/{mode}-{sky}.json",
    log:
        LOGS / "depth/wsclean-{mode}-{sky}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(45),
    params:
        **tracked("depth_wsclean.py", scene=CONFIG.depth.scene, seed=CONFIG.seed),
    script:
        "../scripts/depth_wsclean.py"


DEPTH_CASES = {"mode": CONFIG.depth.modes, "gains": ("calibrated", "raw")}


rule depth:
    input:
        expand(
            rules.depth_sky.output, content="pulses", sky=range(CONFIG.depth.skies), **DEPTH_CASES
        ),
        expand(
            rules.depth_sky.output,
            content="quiet",
            sky=range(CONFIG.depth.quiet_skies),
            **DEPTH_CASES,
        ),
        expand(
            rules.depth_wsclean.output,
            mode=CONFIG.depth.modes,
            sky=range(CONFIG.depth.wsclean_skies if shutil.which("wsclean") else 0),
        ),
        labels=expand(rules.depth_labels.output, sky=range(CONFIG.depth.label_skies), **DEPTH_CASES),
    output:
        depth=RESULTS / "depth/depth.csv",
        pulses=RESULTS / "depth/pulses.csv",
        strays=RESULTS / "depth/strays.csv",
        false_alarms=RESULTS / "depth/false_alarms.csv",
        labels=RESULTS / "depth/labels.csv",
        figure=RESULTS / "depth/depth.png",
    log:
        LOGS / "depth/summary.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        **tracked("depth_summary.py", settings=CONFIG.depth),
    script:
        "../scripts/depth_summary.py"


rule sensitivity:
    input:
        rules.depth.output,
        expand(rules.sensitivity_experiment.output, experiment=EXPERIMENTS),
