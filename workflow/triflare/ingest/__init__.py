"""Read an observation once and average it to sub-bands."""
