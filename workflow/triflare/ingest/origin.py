"""Note where each step of an observation came from."""

import numpy as np

from triflare.core.origin import FileOrigin, Origin
from triflare.ingest.arrangement import Arrangement, FileArrangement
from triflare.ingest.files import UVDATA
from triflare.ingest.reader import clean_name


def trace_origin(arrangement: Arrangement) -> Origin:
    schedule = arrangement.schedule
    names, field = np.unique(schedule.field_name, return_inverse=True)
    files = tuple(_trace_file(file) for file in arrangement.files if (file.step >= 0).any())
    units = {clean_name(file.indexed.header.unit).lower() for file in arrangement.files}
    labels = tuple(names.tolist()), field, schedule.scan_number
    return Origin(arrangement.signature, *labels, files, "Jy" if units == {"jy"} else "")


def printable_path(path: object) -> str:
    return str(path).encode(errors="replace").decode()


def _trace_file(file: FileArrangement) -> FileOrigin:
    indexed, stamps, step = file.indexed, file.stamps[file.step >= 0], file.step[file.step >= 0]
    timestamp = np.searchsorted(np.unique(indexed.row_index.stamps["time_s"]), stamps["time_s"])
    steps, firsts, counts = np.unique(step, return_index=True, return_counts=True)
    numbers = np.unique(indexed.row_index.stamps["window"])
    freq_hz = [indexed.header.windows[number].freq_hz for number in numbers]
    path = indexed.dataset.path
    return FileOrigin(
        printable_path(path if indexed.dataset.format == UVDATA else path.absolute()),
        indexed.dataset.format,
        indexed.header.column,
        steps,
        np.stack([timestamp[firsts], timestamp[firsts + counts - 1]], axis=1),
        stamps["field"][firsts],
        np.repeat(numbers, [len(own) for own in freq_hz]),
        np.concatenate(freq_hz),
    )
