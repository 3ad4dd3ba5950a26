# Training alone, as `triflare retrain` runs it: in the results folder, from the file it put there.
configfile: ".triflare/retrain.json"


config.update(results=".")


include: "common.smk"
include: "retraining.smk"
