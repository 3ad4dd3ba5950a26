"""The Monte Carlo dropout network and its training."""
