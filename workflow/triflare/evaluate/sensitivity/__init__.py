"""How faint, how wide and how far out the default search finds pulses, and what fools it."""
