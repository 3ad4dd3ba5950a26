"""Put pulses into an observation, and count how many a search finds."""
