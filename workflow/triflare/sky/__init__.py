"""The steady sky: phase the data on it, model it and subtract it."""
