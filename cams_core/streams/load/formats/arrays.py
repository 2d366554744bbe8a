"""NumPy arrays. Pickled ones are refused, because loading them would run code."""

import math
from collections.abc import Iterator
from tokenize import TokenError
from typing import IO

import numpy as np
import pyarrow as pa

from cams_core.errors import InputError
from cams_core.strategies.arrays import softmax
from cams_core.streams import limits
from cams_core.streams.columns import PROB, pred_column, prob_column
from cams_core.streams.headers import ANSWER, is_plain_truth, words
from cams_core.streams.load.files import File, unreadable
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.table import RowLocations, Table, column_of_array

PART_BYTES = 2**20


def read(file: File, options: ReadOptions) -> Iterator[Table]:
    """The whole array. Probabilities are never copied, since they can be most of the memory."""
    notes: list[str] = []
    with file.open() as (stream, _):
        try:
            array = _load(stream, file)
        except InputError:
            raise
        except (ValueError, TypeError, SyntaxError, TokenError) as error:
            raise unreadable(file.name, error) from None
    shape = array.shape
    named = (
        _of_models(array.swapaxes(1, 2), file, notes)
        if array.ndim == 3
        else _of(array, file, notes)
    )
    if len(shape) == 3 and shape[0] > shape[1]:
        notes.append(
            f"{file.name} was read as {shape[0]:,} models × {shape[1]:,} items. "
            "If it is the other way round, save array.swapaxes(0, 1)."
        )
    locations = RowLocations.counted(file.name, "item", len(next(iter(named.values()))))
    columns = [column_of_array(name, pa.array(cells), locations) for name, cells in named.items()]
    yield Table(columns, locations, notes)


def _of_models(scores: np.ndarray, file: File, notes: list[str]) -> dict[str, np.ndarray]:
    return {
        prob_column(f"model_{model}", str(code)): cells
        for model, of_model in enumerate(_probabilities(scores, file, notes), 1)
        for code, cells in enumerate(of_model)
    }


def _of(array: np.ndarray, file: File, notes: list[str]) -> dict[str, np.ndarray]:
    if array.ndim == 2 and is_plain_truth(file.stem):
        array = _labels(array)
    fractions = array.dtype.kind == "f" and any(
        (row[np.isfinite(row)] % 1).any() for row in np.array_split(array, len(array) // 1_000 + 1)
    )
    if array.ndim == 1 or array.shape[1] == 1:
        return {
            "prediction" if fractions and not is_plain_truth(file.stem) else "label": array.ravel()
        }
    # A few items on which two models happen to differ look one-hot too.
    if fractions or (
        _is_one_hot(array) and (array.size > 20 or not ANSWER.fullmatch(words(file.stem)))
    ):
        scores = _probabilities(array.T[None], file, notes)[0]  # of one model
        return {f"{PROB}{code}": cells for code, cells in enumerate(scores)}
    if array.shape[1] > array.shape[0]:
        notes.append(
            f"{file.name} was read as {array.shape[0]:,} items × {array.shape[1]:,} models. "
            "If it is the other way round, save its transpose."
        )
    return {pred_column(f"model_{model}"): cells for model, cells in enumerate(array.T, 1)}


def _is_one_hot(array: np.ndarray) -> bool:
    flags = array.dtype.kind in "biuf" and np.isin(array, (0, 1)).all()
    return bool(flags and (array.sum(axis=1) == 1).all())


def _labels(array: np.ndarray) -> np.ndarray:
    """Labels may be saved as one row, or one-hot."""
    if 1 in array.shape:
        return array.ravel()
    return array.argmax(axis=1) if _is_one_hot(array) else array


def _load(stream: IO[bytes], file: File) -> np.ndarray:
    """In memory, the items are the last axis, so that each column is one unbroken piece."""
    # The header comes first, since np.load sets memory aside for whatever shape it states.
    old = np.lib.format.read_magic(stream) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = header(stream)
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
    layers = shape[0] if len(shape) == 3 else 1
    width = math.prod(shape) // rows // layers
    array = np.empty((layers, width, rows), dtype.newbyteorder("=")).swapaxes(1, 2)
    for layer in array.T if fortran else array:  # in the file's order
        for part in np.array_split(layer, layer.nbytes // PART_BYTES + 1):
            if len(content := stream.read(part.nbytes)) < part.nbytes:
                raise EOFError("the array ends too soon")
            part[:] = np.frombuffer(content, dtype).reshape(part.shape)
    array = array if len(shape) == 3 else array[0] if len(shape) == 2 else array[0, :, 0]
    return np.char.decode(array) if dtype.kind == "S" else array


def _probabilities(scores: np.ndarray, file: File, notes: list[str]) -> np.ndarray:
    """models × classes × items. Logits are turned into probabilities in place."""
    if scores.dtype.kind not in "biuf":
        raise InputError(f"{file.name} must hold numbers: models × items × classes.")
    scores = scores.astype(np.result_type(scores, np.float32), copy=False)
    if np.fmin.reduce(scores, axis=None) < 0 or np.fmax.reduce(scores, axis=None) > 1.001:
        notes.append(f"{file.name}: the scores lie outside 0 to 1, so they were read as logits.")
        for of_model in scores:
            for part in np.array_split(of_model.T, of_model.nbytes // PART_BYTES + 1):
                part[:] = softmax(part)
    return scores
