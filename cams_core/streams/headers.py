"""What a header that is not a standard name sounds like."""

import re

TRUTH = re.compile(
    r"(.* )?(gold|golden|truth|groundtruth|gt|oracle|labels?|y true|ytrue|y test|y val)( .*)?"
    r"|(true|correct|actual|human|expected|reference) (class|answer|category|value|y|sentiment)"
)
# These also name honest context, such as the target of an opinion.
MAYBE_TRUTH = re.compile(
    r"(targets?|class|answers?)( (id|index|idx|key|name|text))?"
    r"|y|actual|true|expected|reference|outcome"
)
# Whether a model was right tells the truth as well.
VERDICT = re.compile(r"(.* )?(in)?correct( .*)?")
_ID = re.compile(r"(.* )?(id|uid|uuid|guid|idx)|key|index")
_TEXT = re.compile(
    r"(.* )?(text|sentence|review|question|prompt|content|message|comment|tweet|body|utterance)"
)
_OWNERS = ("human", "correct", "manual", "known", "test", "val", "dev", "train", "my", "item")


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def sounds_like_id(name: str) -> bool:
    return bool(_ID.fullmatch(words(name))) and not sounds_like_truth(name)


def sounds_like_text(name: str) -> bool:
    return bool(_TEXT.fullmatch(words(name)))


def sounds_like_truth(name: str) -> bool:
    return bool(TRUTH.fullmatch(words(name)) or MAYBE_TRUTH.fullmatch(words(name)))


def is_plain_truth(name: str) -> bool:
    """`gold` and `gold_label`, but not `bert_label`."""
    rest = re.sub(r"\blabels?\b", "", words(name)).strip()
    return sounds_like_truth(name) and (not rest or rest in _OWNERS or sounds_like_truth(rest))
