# The light curve and dynamic spectrum of one position, from the files' own channels.
LIGHT_CURVE = RESULTS / "light_curve.csv"


rule extract_part:
    input:
        visibilities=parts_of("ingest"),
        mask=MASK,
        images=IMAGES,
    output:
        PRODUCTS / "{observation}/extract.{part}of{n_parts}.h5",
    log:
        LOGS / "{observation}/extract.{part}of{n_parts}.log",
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=rereading(by_part_size(3000, per_gb=0)),  # it holds a few steps at a time
        runtime=by_part_size(20, per_gb=4),
    params:
        **tracked("extract.py", ingest=CONFIG.ingest),
        at=position_to_extract,
        paths=raw_paths,
        files=planned("fingerprints"),
    script:
        "../scripts/extract.py"


rule summarise_extraction:
    input:
        all_parts_of("extract"),
    output:
        table=LIGHT_CURVE,
        spectrum=RESULTS / "dynamic_spectrum.fits",
        picture=RESULTS / "light_curve.png",
        notes=RESULTS / "light_curve.txt",
    log:
        LOGS / "extract.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=keeping_changes(LIGHT_CURVE, growing(10, per_input_gb=5)),
    params:
        **tracked(
            "extract_report.py",
            observations=tuple(OBSERVATIONS),
            also_writes=("folded", r"profile\.csv"),
            settings=CONFIG.extract,
        ),
    script:
        "../scripts/extract_report.py"


rule extract:
    input:
        rules.summarise_extraction.input,  # so that an observation that was refused is tried again
        rules.summarise_extraction.output,
