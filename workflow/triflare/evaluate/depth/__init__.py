"""The depth of a search: the thermal S/N at which it finds half the pulses on real skies."""
