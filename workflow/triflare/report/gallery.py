"""Choose the candidates that get a picture, and draw them on several cores."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from triflare.core.candidates import SearchResult
from triflare.report.table import Row

PICTURES_A_PROCESS = 2  # fewer do not repay a process and its figure


def draw_pictures(
    rows: Sequence[Row], results: Mapping[str, SearchResult], limit: int, threads: int = 1
) -> dict[int, bytes]:
    """PNGs by row id, for at most `limit` of the rows that have evidence, transients first."""
    drawable = [row for row in rows if row.candidate.evidence is not None]
    drawable.sort(key=lambda row: row.candidate.label != "transient")
    subjects = [(row, results[row.observation].setup) for row in drawable[:limit]]
    if not subjects:
        return {}
    from triflare.report.picture import draw_all  # matplotlib takes half a second to load

    workers = min(threads, len(subjects) // PICTURES_A_PROCESS)
    if workers < 2:
        return draw_all(subjects)
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        shares = pool.map(draw_all, [subjects[start::workers] for start in range(workers)])
        return {id_: png for share in shares for id_, png in share.items()}
