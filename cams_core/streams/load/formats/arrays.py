"""NumPy arrays. Pickled ones are refused, because loading them would run code."""

import io
import math
from collections.abc import Iterator
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from cams_core.errors import InputError
from cams_core.strategies.arrays import softmax
from cams_core.streams import limits
from cams_core.streams.headers import is_plain_truth
from cams_core.streams.load.files import File, unreadable
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.table import RowLocations, Table, column_of_array


def read(file: File, options: ReadOptions) -> Iterator[Table]:
    array, notes = _load(file), list[str]()
    if array.ndim == 2 and is_plain_truth(file.stem):
        array = _labels(array)
    if array.ndim == 1 or (array.ndim == 2 and array.shape[1] == 1):
        named = {"label": array.ravel()}
    elif array.ndim == 3:
        named = {
            f"prob_model_{model}__{code}": cells
            for model, scores in enumerate(_probabilities(array, file, notes), 1)
            for code, cells in enumerate(scores.T)
        }
        if array.shape[0] > array.shape[1]:
            notes.append(
                f"{file.name} was read as {array.shape[0]:,} models × {array.shape[1]:,} items. "
                "If it is the other way round, save array.swapaxes(0, 1)."
            )
    elif array.dtype.kind == "f" and (array[np.isfinite(array)] % 1).any():
        scores = _probabilities(array, file, notes)  # of one model, items × classes
        named = {f"prob_{file.stem}__{code}": cells for code, cells in enumerate(scores.T)}
    else:
        named = {f"pred_model_{model}": cells for model, cells in enumerate(array.T, 1)}
        if array.shape[1] > array.shape[0]:
            notes.append(
                f"{file.name} was read as {array.shape[0]:,} items × {array.shape[1]:,} models. "
                "If it is the other way round, save its transpose."
            )
    locations = RowLocations.counted(file.name, "item", array.shape[array.ndim == 3])
    columns = [column_of_array(name, pa.array(cells), locations) for name, cells in named.items()]
    yield Table(columns, locations, notes)


def _labels(array: np.ndarray) -> np.ndarray:
    """Labels may be saved as one row, or one-hot."""
    if 1 in array.shape:
        return array.ravel()
    one_hot = np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all()
    return array.argmax(axis=1) if one_hot else array


def _load(file: File) -> np.ndarray:
    content = io.BytesIO(file.read(limits.UNPACKED_BYTES))
    try:
        # The header comes first, since np.load sets memory aside for whatever shape it states.
        old = np.lib.format.read_magic(content) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(content)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise unreadable(file.name, error) from None
    if dtype.kind not in "biufUS":
        raise InputError(
            f"{file.name} holds Python objects or records, which are never loaded (a pickle can "
            "run code). Save numbers or text: numpy.save(path, array.astype(str))."
        )
    if not 1 <= len(shape) <= 3 or min(shape) < 1:
        raise InputError(
            f"{file.name} has the shape {shape}. Give items × models, models × items × classes, "
            "or one label for each item."
        )
    rows = shape[len(shape) == 3]
    limits.check_shape(f"{file.name}, of shape {shape},", rows, math.prod(shape) // rows)
    limits.check_size(file.name, math.prod(shape) * dtype.itemsize, limits.UNPACKED_BYTES)
    content.seek(0)
    try:
        array = np.load(content, allow_pickle=False)
        return np.char.decode(array) if dtype.kind == "S" else array.astype(dtype.newbyteorder("="))
    except (ValueError, EOFError) as error:
        raise unreadable(file.name, error) from None


def _probabilities(scores: np.ndarray, file: File, notes: list[str]) -> np.ndarray:
    if scores.dtype.kind not in "biuf":
        raise InputError(f"{file.name} must hold numbers: models × items × classes.")
    scores = scores.astype(np.float64)
    if ((scores < 0) | (scores > 1.001)).any():
        notes.append(f"{file.name}: the scores lie outside 0 to 1, so they were read as logits.")
        return softmax(scores)
    return scores
