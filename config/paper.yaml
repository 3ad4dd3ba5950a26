# The paper's experiments at full size, for `make paper`. docs/paper.md explains each choice.
paper:
  skies:
    n_skies: 100
  events:
    samples_per_class: 5000
  train:
    epochs: 1000
  dropout:
    n_rates: 10
    passes: 100
  shark_fin:
    backgrounds: [simulated, vla] # or the path of any observation
    mwa:
      n_tiles: 101
      n_channels: 512
    n_positions: 26
