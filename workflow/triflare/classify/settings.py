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
        "How many candidates of an observation get a position and a picture, transients first. "
        "The table lists them all.",
        minimum=0,
    )


@dataclass(frozen=True)
class RetrainSettings:
    scenes: int = setting(
        24_000, "Simulated observations to draw examples from, about two from each.", minimum=50
    )
    array: str = setting(
        "",
        "Simulate half of the scenes on this array, and not on a random one: `atca`, `vla`, `mwa` "
        "or a layout file.",
    )
    background: str = setting(
        "", "Put the events of half of the scenes into this observation. It overrides `array`."
    )
    epochs: int = setting(80, "Passes over the examples.", minimum=1)
    n_rates: int = setting(6, "Dropout rates tried in each of the search's two stages.", minimum=1)
    device: str = setting(
        "auto",
        "Where it is trained. `auto` takes a GPU if there is one.",
        enum=["auto", "cpu", "cuda"],
    )
