"""Closure products and the statistics built on them."""
