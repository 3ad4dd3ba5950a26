"""Simulate what an array sees of a steady sky."""
