"""Label each measured trigger as noise, a transient or interference."""
