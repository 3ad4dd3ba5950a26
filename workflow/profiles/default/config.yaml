# Snakemake applies this profile by itself.
keep-going: true
rerun-incomplete: true
scheduler: greedy
