"""The config and the sample sheet: what they may hold, and reading them."""
