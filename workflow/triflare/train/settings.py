"""Settings of training and of the dropout search."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class TrainSettings:
    hidden_widths: tuple[int, ...] = setting(
        (128, 64, 32),
        "Units in each hidden layer.",
        minItems=1,
        items={"type": "integer", "minimum": 1},
    )
    epochs: int = setting(30, "Passes over the training set.", minimum=1)
    batch_size: int = setting(64, "Samples in one Adam step.", minimum=1)
    learning_rate: float = setting(1e-3, "Adam's step size.", exclusiveMinimum=0)
    device: str = setting(
        "auto",
        "Where networks are trained. `auto` takes a GPU if there is one.",
        enum=["auto", "cpu", "cuda"],
    )


@dataclass(frozen=True)
class DropoutSettings:
    n_rates: int = setting(4, "Dropout rates tried in each of the search's two stages.", minimum=1)
    max_rate: float = setting(
        0.5, "The top of the range searched.", exclusiveMinimum=0, exclusiveMaximum=1
    )
    passes: int = setting(100, "Monte Carlo passes that score a rate.", minimum=2)
    soft_label_std: float = setting(
        0.01,
        "The standard deviation of soft labels about 2/3 and 1/6.",
        exclusiveMinimum=0,
        maximum=0.1,
    )


@dataclass(frozen=True)
class RetrainSettings:
    scenes: int = setting(
        6500, "Simulated observations to draw examples from, about three from each.", minimum=50
    )
    array: str = setting(
        "",
        "Simulate half of the scenes on this array, without images: a built-in one, as "
        "for `simulate.array`, or a layout file.",
    )
    background: str = setting(
        "", "Put the events of half of the scenes into this observation. It overrides `array`."
    )
    epochs: int = setting(40, "Passes over the examples.", minimum=1)
    n_rates: int = setting(6, "Dropout rates tried in each of the search's two stages.", minimum=1)
    device: str = setting(
        "auto",
        "Where it is trained. `auto` takes a GPU if there is one.",
        enum=["auto", "cpu", "cuda"],
    )
