"""Measure each trigger: its light curve, spectrum, closure products, position and veto."""
