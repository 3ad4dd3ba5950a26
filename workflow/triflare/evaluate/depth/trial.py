"""Search one sky, and keep the score."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triflare.core.candidates import SearchResult
from triflare.core.products import atomic_path
from triflare.core.visibilities import Visibilities
from triflare.evaluate.depth.matching import Rows, match_pulses
from triflare.evaluate.depth.scenes import draw_scene
from triflare.evaluate.depth.settings import DepthScene


@dataclass(frozen=True)
class Trial:
    method: str  # "triflare" or "wsclean"
    mode: str
    gains: str  # "calibrated" or "raw"
    content: str  # "pulses" or "quiet"
    sky: int
    pulses: Rows
    strays: Rows

    def save(self, path: str | Path) -> None:
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(vars(self)))

    @classmethod
    def load(cls, path: str | Path) -> "Trial":
        return cls(**json.loads(Path(path).read_text()))


def run_trial(
    settings: DepthScene,
    mode: str,
    gains: str,
    content: str,
    sky: int,
    search: Callable[[Visibilities], SearchResult],
    seed: int = 0,
) -> Trial:
    """`search` is `triflare.search`, with whatever settings are to be measured."""
    scene = draw_scene(settings, mode, sky, raw=gains == "raw", quiet=content == "quiet", seed=seed)
    scored = match_pulses(scene, search(scene.observe()).candidates)
    return Trial("triflare", mode, gains, content, sky, *scored)
