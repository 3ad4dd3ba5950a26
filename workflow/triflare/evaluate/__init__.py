"""Experiments that measure the search."""
