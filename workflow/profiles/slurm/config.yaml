# Each rule asks for its own threads, memory and time. See docs/cluster.md.
executor: slurm
jobs: 200
retries: 2 # each with twice the memory and time of the last
latency-wait: 60
keep-going: true
rerun-incomplete: true
scheduler: greedy
