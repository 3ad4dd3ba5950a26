# A quick run. docs/settings.md lists every key and its default.
observations: config/observations.tsv
seed: 0
