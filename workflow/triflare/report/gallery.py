"""Choose the candidates that get a picture, and draw them on several cores."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from triflare.core.candidates import SearchResult
from triflare.core.places import order_for_pictures
from triflare.report.table import Row

PICTURES_A_PROCESS = 2  # fewer do not repay a process and its figure


def draw_pictures(
    rows: Sequence[Row], results: Mapping[str, SearchResult], limit: int, threads: int = 1
) -> dict[int, bytes]:
    """PNGs by row id, for at most `limit` of the rows that have evidence, distinct sources first.

    One that could not be drawn is empty.
    """
    drawable = [row for row in rows if row.candidate.evidence is not None]
    chosen = [drawable[i] for i in order_for_pictures([row.candidate for row in drawable])[:limit]]
    subjects = [(row, results[row.observation].setup) for row in chosen]
    if not subjects:
        return {}
    from triflare.report.picture import draw_all  # matplotlib takes half a second to load

    workers = min(threads, len(subjects) // PICTURES_A_PROCESS)
    if workers < 2:
        return draw_all(subjects)
    pictures = {row.id: b"" for row, _ in subjects}
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        shares = [pool.submit(draw_all, subjects[start::workers]) for start in range(workers)]
        for share in shares:
            if error := share.exception():  # its process died
                logging.getLogger(__name__).error("some pictures are lost: %s", error)
            else:
                pictures |= share.result()
    return pictures
