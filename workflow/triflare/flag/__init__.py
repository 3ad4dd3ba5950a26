"""One mask of bad antennas, steps and sub-bands, which every later stage uses."""
