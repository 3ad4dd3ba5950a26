"""Score every trial of a search and group the significant ones into triggers."""
