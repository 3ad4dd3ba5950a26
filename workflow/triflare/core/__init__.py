"""Data types and plumbing that every stage shares."""
