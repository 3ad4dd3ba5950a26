# The search alone, as `triflare search` runs it: in the results folder, from the files it put there.
configfile: ".triflare/config.json"


config.update(results=".", observations=".triflare/observations.json")


include: "rules/common.smk"
include: "rules/batch.smk"
include: "rules/simulate.smk"
include: "rules/ingest.smk"
include: "rules/search.smk"
include: "rules/report.smk"
include: "rules/extract.smk"
include: "rules/recovery.smk"
include: "rules/hooks.smk"


rule all:
    default_target: True
    input:
        rules.report.input,
