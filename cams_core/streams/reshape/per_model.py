"""Tells which files are one model's, which hold the truth, and what each model is called."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.errors import Message
from cams_core.strategies.arrays import softmax
from cams_core.streams import remedies
from cams_core.streams.columns import (
    PRED,
    PROB,
    conf_column,
    is_prediction,
    pred_column,
    prob_column,
)
from cams_core.streams.headers import (
    ANSWER,
    CONFIDENCE,
    TASK_NUMBER,
    TRUTH,
    is_plain_truth,
    sounds_like_id,
    sounds_like_text,
    sounds_like_truth,
    words,
)
from cams_core.streams.names import FLAGS, SHOWN, class_key, has_role, name_key
from cams_core.streams.numbers import context_numbers, fractions_of, sum_to_one
from cams_core.streams.reshape.roles import has_predictions
from cams_core.streams.table import TEXT, Column, Named, renamed, row_count, source_of

_OUTPUT = r"pred(s|ictions?|icted)?|submissions?|outputs?|prob(s|as?|abilit(y|ies))?|logits|scores"
_KIND_OF_FILE = re.compile(rf"\b({_OUTPUT}|labels?|class(es)?)\b")
_IF_TRUTH = "If it is the truth, name the file `labels`."
_LIST = re.compile(r"\[+ *\d*\.\d*")  # of probabilities
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d.:-]+")
_SHARE_PREFIX = re.compile(r"p(?=-?\d+$)|(p|prob|proba|probability|score)[_. ]", re.IGNORECASE)


@dataclass
class File:
    """One file on its way into the wide table."""

    path: str  # less the suffix
    named: Named
    annotated: bool = False  # it comes from a labeling tool
    context: Collection[str] = ()  # the columns that the user marked so, in lower case

    @property
    def stem(self) -> str:
        """The file's own name."""
        return PurePosixPath(self.path).name

    @property
    def is_vector(self) -> bool:
        """Whether it is an array of one value per item, which has no header to go by."""
        return len(self.named) == 1 and next(iter(self.named.values())).locations.unit == "item"

    @property
    def predicts(self) -> bool:
        """Whether it is known to hold predictions."""
        return (
            has_predictions(self.named)
            or "prediction" in self.named
            or len(_scored(self.named)) > 1
        )

    @property
    def says_model(self) -> bool:
        """Whether it is named like `bert_predicted_labels` or `submission`."""
        return bool(re.search(rf"\b({_OUTPUT})\b", words(self.stem)))

    @property
    def says_truth(self) -> bool:
        """Whether it is named like `gold`, or comes from a labeling tool."""
        return self.annotated or (is_plain_truth(self.stem) and not self.says_model)


def with_prediction(named: Named, alone: bool) -> Named:
    """Where the file or a `model` column names the model, its answer goes by many names."""
    answers = [name for name in named if ANSWER.fullmatch(words(name))]
    others = [name for name in named if is_prediction(name) and name not in answers]
    if len(answers) == 1 and not others and not (alone and is_prediction(answers[0])):
        return renamed(named, {answers[0]: "prediction"})
    return named


def with_answers(files: Sequence[File], notes: list[str]) -> list[File]:
    """Renames the one column of answers in each file to `prediction` or to `label`."""
    for file in files:
        if not has_predictions(file.named) and not file.says_truth:
            file.named = _with_shares(file.named, notes, alone=len(files) == 1)
    files = [file for file in files if not _repeats_scores(file, files, notes)]
    open_files = [file for file in files if not file.predicts and not file.says_truth]
    answers = [(file, name) for file in open_files if (name := _answer(file.named))]
    answers = [(file, name) for file, name in answers if name.casefold() not in file.context]
    models = [(f, name) for f, name in answers if _is_model(f, name, answers, files)]
    beside_models = any(file.predicts and not has_predictions(file.named) for file in files)
    for file, name in answers:
        title = source_of(file.named) if file.is_vector else file.named[name].title
        if any(file is model for model, _ in models):
            doubtful = sounds_like_truth(name) or (beside_models and not name.startswith("column "))
            if doubtful and not file.says_model:
                notes.append(f"{title} was read as predictions. {_IF_TRUTH}")
            file.named = renamed(file.named, {name: "prediction"})
        elif (
            name_key(file.named[name].header) == "label"
            and _is_bare(file.named, name)
            and (beside_models or (file.is_vector and len(files) > 1))
        ):
            notes.append(
                f"{title} was read as the truth. If it is a model's, name the file "
                f"`{file.stem}_predictions`."
            )
    classes = {
        key
        for file in files
        for name, column in file.named.items()
        if len(files) > 1 and (name == "prediction" or name.startswith(PRED))
        for key in _keys(column)
    }
    headers = {name for _, name in models}
    for file in files if len(files) > 1 else ():
        if file.predicts or "label" in file.named:
            continue
        free = _free(file.named)
        likely = [name for name in free if name in headers]
        if file.says_truth:
            holding = [name for name in free if _keys(file.named[name]) & classes]
            likely = holding if len(holding) == 1 else [*filter(None, [_answer(file.named)])]
        if len(likely) == 1 and (file.says_truth or not likely[0].startswith("column ")):
            taken = f"{file.named[likely[0]].title} was read as the truth."
            notes.append(Message(f"{taken} If it is not, give it a role.", remedies.AS_CONTEXT))
            file.named = renamed(file.named, {likely[0]: "label"})
    return files


def _repeats_scores(file: File, files: Sequence[File], notes: list[str]) -> bool:
    """Whether an array is just the likeliest classes of another file, whatever its name."""
    if not file.is_vector or "label" not in file.named or file.says_truth or file.says_model:
        return False
    for other in files:
        shares = [fractions_of(other.named[name], whole=True) for name in _scored(other.named)]
        scores = [each for each in shares if each is not None]
        # Beside a model that makes no mistake, `cifar_labels` is still the truth.
        related = set(words(file.stem).split()) & set(words(other.stem).split())
        if len(scores) > 1 and (related or not sounds_like_truth(file.stem)):
            likeliest = pa.array(np.argmax(scores, axis=0)).cast(TEXT)
            if likeliest.equals(file.named["label"].text()):
                notes.append(
                    f"{source_of(file.named)} holds the likeliest classes of "
                    f"{source_of(other.named)}, so it is left out. {_IF_TRUTH}"
                )
                return True
    return False


def _keys(column: Column) -> set[str]:
    return set(map(class_key, column.distinct[0][:1_000]))


def _free(named: Named) -> list[str]:
    """The columns that nothing is known of."""
    known = (has_role, sounds_like_id, sounds_like_text, TASK_NUMBER.__eq__)
    return [name for name in named if not any(test(name) for test in known)]


def _answer(named: Named) -> str | None:
    """The column that holds the file's answers, if it has any."""
    free = _free(named) + _scored(named)
    if len(free) > 1:
        free = [name for name in free if name != _confidence(named)]
    likely = list(filter(sounds_like_truth, free)) or free
    if "label" in named or len(likely) != 1:
        return "label" if "label" in named else None
    texts = named[likely[0]].distinct[0][:100]
    is_prose = sum(text.count(" ") for text in texts if text[0] not in "[{") > 3 * len(texts)
    return None if is_prose else likely[0]


def _is_bare(named: Named, name: str) -> bool:
    return named.keys() <= {"id", "model", name, _confidence(named)}


def _is_model(
    file: File, name: str, answers: list[tuple[File, str]], files: Sequence[File]
) -> bool:
    """Pipelines and competition entries head their predictions like the truth."""
    named, column = file.named, file.named[name]
    if len(files) == 1 or not len(column):
        return name == "label" and "model" in named
    bare, predicted = _is_bare(named, name), [f for f in files if f.predicts]
    scores = fractions_of(column) is not None or bool(_LIST.match(str(column.cells[0])))
    if file.says_model or (name == "label" and _confidence(named)):
        return True
    is_output = CONFIDENCE.fullmatch(words(name)) or sounds_like_truth(name)
    if bare and (name.startswith("column ") or (scores and is_output)):
        return True
    if file.is_vector and any(
        f.says_truth or ("label" in f.named and f.predicts) for f in files if f is not file
    ):
        return True
    if file.is_vector and any(f.is_vector for f in predicted):
        return not sounds_like_truth(file.stem)
    others = [(f.named, n) for f, n in answers if f is not file]
    twins = [other for other, _ in others if other.keys() == named.keys()]
    if len(others) == 1 and others[0][1] == name:  # but for a column of remarks, say
        differing = others[0][0].keys() ^ named.keys()
        twins = [others[0][0]] if len(differing) <= 1 and differing.isdisjoint(SHOWN) else []
    if twins and (sounds_like_truth(name) or bare) and not predicted:
        return True
    if any(_disagree(named, other, name) for other in twins):
        return True
    if predicted:  # where each model has a file, one more file of their classes is one more model
        classes = {
            k for f in predicted if "prediction" in f.named for k in _keys(f.named["prediction"])
        }
        shared = (_keys(column) & classes) - set(() if sounds_like_truth(name) else FLAGS)
        return bare and len(shared) > len(_keys(column)) / 2 and not TRUTH.fullmatch(words(name))
    related = (
        name == "label" or len(answers) == 1 or any(_keys(column) & _keys(o[n]) for o, n in others)
    )
    return bare and related


def _disagree(ours: Named, theirs: Named, name: str) -> bool:
    """Two files of the truth would say the same of each item that both have."""
    mine, yours = ours[name].text(), theirs[name].text()
    if "id" in ours and "id" in theirs:
        yours = yours.take(pc.index_in(ours["id"].text(), theirs["id"].text()))
    return len(mine) == len(yours) and bool(pc.any(pc.not_equal(mine, yours)).as_py())


def _confidence(named: Named) -> str | None:
    """A `score` above 1, such as a review's stars, is context."""
    names = [name for name in named if CONFIDENCE.fullmatch(words(name))]
    if "column 2" in named and len(named) - ("id" in named) == 2:  # a class, then its score
        names.append(list(named)[-1])
    return next(
        (n for n in names if fractions_of(named[n], whole=not n[-1].isdigit()) is not None), None
    )


def _scored(named: Named) -> list[str]:
    return [name for name in named if name.startswith(PROB) and not is_prediction(name)]


def _with_shares(named: Named, notes: list[str], alone: bool) -> Named:
    """Names `prob_<class>` the columns of fractions that sum to 1, as `predict_proba` gives."""
    free = _free(named)
    if len(_scored(named)) > 1 or len(free) < 2:
        return named
    numbered = all(name.startswith("column ") for name in free)
    if alone and not numbered and "prediction" not in named:
        return named
    parsed = {name: context_numbers(named[name], []) for name in free}
    numbers = {name: values for name, values in parsed.items() if values is not None}
    shares = {
        n: values for n, values in numbers.items() if not ((values < 0) | (values > 1.001)).any()
    }
    fractions = any((values % 1 > 0).any() for values in numbers.values())
    if (
        numbered
        and fractions
        and len(shares) < len(numbers) == len(free)
        and all((v % 1).any() for v in numbers.values())
    ):
        notes.append(f"{named[free[0]].locations.source}: its scores were read as logits.")
        shares = dict(zip(free, softmax(np.column_stack(list(numbers.values()))).T, strict=True))
        named = named | {
            name: named[name].with_cells(pa.array(shares[name], from_pandas=True)) for name in free
        }
    # Flags can sum to 1 as well, so whole numbers count only in a file that has nothing else.
    only = len(shares) == len(free) and named.keys() <= {"id", *free} and not alone
    if len(shares) < 2 or not (fractions or only) or not sum_to_one(list(shares.values())):
        return named
    prefixes = [_SHARE_PREFIX.match(name) for name in shares]
    classes = [
        str(code) if numbered else name[prefix.end() :] if prefix and all(prefixes) else name
        for code, (name, prefix) in enumerate(zip(shares, prefixes, strict=True))
    ]
    return renamed(named, {old: PROB + new for old, new in zip(shares, classes, strict=True)})


def of_model(model: str, named: Named) -> Named:
    """One model's `prediction`, `confidence` and `prob_<class>` columns, under its name."""
    scored = _scored(named)
    names = {"prediction": pred_column(model)}
    names |= {name: prob_column(model, name.removeprefix(PROB)) for name in scored}
    if confidence := _confidence(named):
        names[confidence] = conf_column(model)
    for name in _free(named) if not scored and row_count(named) else ():
        if CONFIDENCE.fullmatch(words(name)) and _LIST.match(str(named[name].cells[0])):
            names[name] = PROB + model
    return renamed(named, names)


def model_names(files: Sequence[File]) -> list[str]:
    """The files' names, or their folders' where the names differ in no more than a time."""
    plain = [_TIME.sub("", file.stem) for file in files]
    counts, folders = Counter(plain), [PurePosixPath(file.path).parent.name for file in files]
    pairs = Counter(zip(plain, folders, strict=True))
    names = [
        folder if folder and counts[name] > 1 and pairs[name, folder] == 1 else file.stem
        for file, name, folder in zip(files, plain, folders, strict=True)
    ]
    # A model's classes and its probabilities may come in a file each.
    bases = [" ".join(_KIND_OF_FILE.sub("", words(name)).split()) for name in names]
    classes = {
        b: i
        for i, b in enumerate(bases)
        if "prediction" in files[i].named
        and not _scored(files[i].named)
        and fractions_of(files[i].named["prediction"]) is None
    }
    for index, (file, base) in enumerate(zip(files, bases, strict=True)):
        if base in classes and file.predicts and "prediction" not in file.named:
            names[index] = names[classes[base]] = base.replace(" ", "_") or names[index]
    return names
