rule ingest_part:
    input:
        simulated_input,
    output:
        PRODUCTS / "{observation}/ingest.{part}of{n_parts}.h5",
    log:
        LOGS / "{observation}/ingest.{part}of{n_parts}.log",
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        mem_mb=ingest_memory_mb,
        runtime=by_part_size(10, per_gb=1),
    params:
        **tracked("ingest.py", settings=CONFIG.ingest),
        paths=raw_paths,
        fingerprints=planned("fingerprints"),
    script:
        "../scripts/ingest.py"


rule ingest:
    input:
        all_parts_of("ingest"),
