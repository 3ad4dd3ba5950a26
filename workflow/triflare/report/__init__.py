"""Candidate tables, pictures and the HTML report."""
