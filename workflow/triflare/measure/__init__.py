"""Place candidates on the sky, where the phases allow it."""
