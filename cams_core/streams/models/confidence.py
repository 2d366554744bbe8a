"""A language model's confidence in the class that it gave, from its tokens' log-probabilities."""

import math
import re
from collections.abc import Sequence
from typing import Any


def confidence_in(name: str, classes: Sequence[str], tokens: Sequence[Any]) -> float | None:
    """The probability of the class, at the place where the reply last names it.

    `tokens` are those of a chat completion, each with its `logprob` and perhaps `top_logprobs`.
    """
    # A token can hold part of a character, so the places are counted in bytes.
    pieces = [_bytes(token) for token in tokens]
    word, reply = rb"(?<![A-Za-z0-9])%s(?![A-Za-z0-9])" % re.escape(name.encode()), b"".join(pieces)
    found = list(re.finditer(word, reply)) or list(re.finditer(word, reply, re.IGNORECASE))
    if not found or any(token.logprob is None for token in tokens):
        return None
    first, last = found[-1].span()
    own = name.encode().lower()
    rivals = [each.encode().lower() for each in classes if each != name]
    confidence, start = 1.0, 0
    for token, piece in zip(tokens, pieces, strict=True):
        if start < last and start + len(piece) > first:
            confidence *= _share(token, reply[first:start].lower(), own, rivals)
        start += len(piece)
    return confidence


def _share(token: Any, written: bytes, own: bytes, rivals: list[bytes]) -> float:
    """The token's probability among those that continue some class's name after `written`.

    A server may report probabilities from before it applied the schema. Most of the mass can then
    lie on words that were not allowed, which says nothing about the choice between the classes.
    """
    chance = _chance(token)
    others = [each for each in token.top_logprobs or () if _bytes(each) != _bytes(token)]
    if not others:
        return chance
    rivals = [name for name in rivals if name.startswith(written)]
    against = 0.0
    for other in others:
        text = (written + _bytes(other)).lower().lstrip(b' "*(')
        if _may_spell(text, own):
            chance += _chance(other)
        elif any(_may_spell(text, name) for name in rivals):
            against += _chance(other)
    if rivals and not against:  # none is among the likeliest tokens, so this is the most it has
        against = min(chance, *map(_chance, others))
    return chance / (chance + against) if against else 1.0


def _may_spell(text: bytes, name: bytes) -> bool:
    is_whole = text.startswith(name) and not text[len(name) : len(name) + 1].isalnum()
    return bool(text) and (is_whole or name.startswith(text))


def _chance(token: Any) -> float:
    return math.exp(min(token.logprob or 0.0, 0.0))


def _bytes(token: Any) -> bytes:
    return bytes(token.bytes) if token.bytes else token.token.encode()
