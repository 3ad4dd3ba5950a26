"""Settings that decide which events are listed and how they are labelled."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class ClassifySettings:
    max_false_alarms: float = setting(
        0.1,
        "List an event if chance gives at most this many as strong in the observation.",
        exclusiveMinimum=0,
    )
    model: str = setting("", "A model file to use in place of the one shipped for the method.")
    dropout_passes: int = setting(100, "Monte Carlo dropout passes for each event.", minimum=2)
    max_pictures: int = setting(
        12,
        "How many candidates of an observation get a picture, transients first. "
        "The table does not depend on it.",
        minimum=0,
    )
