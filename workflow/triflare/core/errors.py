"""Faults that are the input's, not the program's."""


class InputError(Exception):
    """A file or setting that cannot be used. The message is one line that names the cause."""
