"""Add noise, gains, transients and interference to visibilities."""
