"""Take the second look at a batch's repeaters, in the stored images of its observations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import Candidate, SearchResult
from triflare.core.places import list_repeaters
from triflare.core.products import list_inputs
from triflare.measure.settings import LocaliseSettings

_DELETED = (
    "Its repeaters got no second look, as some of its products were deleted. "
    "Delete {product} too, and it is searched again."
)


def add_fainter_pulses(
    results: Mapping[str, SearchResult],
    products: Mapping[str, Path],
    classify: ClassifySettings,
    localise: LocaliseSettings,
    threads: int,
) -> tuple[dict[str, SearchResult], dict[str, str]]:
    """The results with the new rows, and a sentence for each that could not be looked at.

    All are by observation. `products` hold the results, and name the files that they came from.
    """
    repeaters = list_repeaters([row for each in results.values() for row in each.candidates])
    extended, missed = dict(results), {}
    for name, result in results.items() if repeaters else ():
        paths = list_inputs(products[name])
        if not _parts(paths, "imaging"):
            continue
        if all(path.exists() for path in _parts(paths, "ingest", "flag", "imaging")):
            extended[name] = _look(paths, result, repeaters, classify, localise, threads)
        else:
            missed[name] = _DELETED.format(product=products[name].absolute())
    return extended, missed


def _look(
    paths: Sequence[Path],
    result: SearchResult,
    repeaters: Sequence[Sequence[Candidate]],
    classify: ClassifySettings,
    localise: LocaliseSettings,
    threads: int,
) -> SearchResult:
    from triflare.pipeline import Pipeline  # a batch without repeaters loads no stage

    stored = Pipeline.stored(_parts(paths, "ingest"), _parts(paths, "flag"), threads)
    pipeline = stored.with_images(_parts(paths, "imaging"))
    assert pipeline.images
    with pipeline.images:
        return pipeline.look_again(result, repeaters, classify, localise)


def _parts(paths: Sequence[Path], *stages: str) -> list[Path]:
    return [path for path in paths if path.name.partition(".")[0] in stages]
