"""Describe each event and label it as noise, a transient or interference."""
