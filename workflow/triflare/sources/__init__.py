"""Events into sources, with their periods and their known counterparts."""
