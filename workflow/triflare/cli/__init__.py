"""The `triflare` command."""
