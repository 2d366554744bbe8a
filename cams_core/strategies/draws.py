"""Random numbers that depend on (seed, round, purpose) alone, so that deciding is pure."""

import zlib
from functools import lru_cache

import numpy as np

from cams_core.strategies.arrays import Floats

_PAGE = 4096


def uniform(seed: int, purpose: str, start: int, count: int) -> Floats:
    """One number in [0, 1) for each of `count` rounds from position `start`."""
    page, offset = divmod(start, _PAGE)
    if offset + count <= _PAGE:
        return _page(seed, purpose, page)[offset : offset + count]
    return _generate(seed, purpose, start, count)


@lru_cache(maxsize=64)
def _page(seed: int, purpose: str, page: int) -> Floats:
    numbers = _generate(seed, purpose, page * _PAGE, _PAGE)
    numbers.flags.writeable = False
    return numbers


def _generate(seed: int, purpose: str, start: int, count: int) -> Floats:
    # numpy keeps a bit generator's raw output fixed across versions, but not a Generator's.
    bits = np.random.PCG64([seed, zlib.crc32(purpose.encode())]).advance(start)
    return (bits.random_raw(count) >> np.uint64(11)) * 2.0**-53
