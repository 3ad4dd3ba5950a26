"""Search images of what is left once the steady sky is subtracted."""
