"""Six pre-trained sentiment models, none of them tuned here.

Needs afinn, textblob, torch, transformers, sentencepiece and vaderSentiment. The three neural
models are downloaded on first use.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import torch
from afinn import Afinn
from textblob import TextBlob
from transformers import (
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

CLASSES = ("negative", "positive")
BATCH = 16


class Verdicts(NamedTuple):
    predictions: list[str | None]
    confidences: list[float] | None = None


def from_scores(scores: Iterable[float]) -> Verdicts:
    """A score is no probability, so it gives no confidence. A score of zero is no answer."""
    return Verdicts([CLASSES[score > 0] if score else None for score in scores])


def from_logits(logits: list[torch.Tensor]) -> Verdicts:
    best = torch.cat(logits).softmax(dim=1).max(dim=1)
    return Verdicts(
        [CLASSES[index] for index in best.indices.tolist()],
        [round(value, 3) for value in best.values.tolist()],
    )


def batches(name: str, texts: list[str]) -> Iterator[Any]:
    tokenizer = AutoTokenizer.from_pretrained(name)
    for start in range(0, len(texts), BATCH):
        yield tokenizer(texts[start : start + BATCH], padding=True, return_tensors="pt")


def vader(texts: list[str]) -> Verdicts:
    analyzer = SentimentIntensityAnalyzer()
    return from_scores(analyzer.polarity_scores(text)["compound"] for text in texts)


def textblob(texts: list[str]) -> Verdicts:
    return from_scores(TextBlob(text).sentiment.polarity for text in texts)


def afinn(texts: list[str]) -> Verdicts:
    return from_scores(map(Afinn().score, texts))


@torch.inference_mode()
def distilbert(texts: list[str]) -> Verdicts:
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = AutoModelForSequenceClassification.from_pretrained(name)
    return from_logits([model(**batch).logits for batch in batches(name, texts)])


@torch.inference_mode()
def flan_t5(texts: list[str]) -> Verdicts:
    """Compare the two class names as the answer's first word, so that it always gives one."""
    name = "google/flan-t5-small"
    model = AutoModelForSeq2SeqLM.from_pretrained(name)
    answers = next(batches(name, list(CLASSES))).input_ids[:, 0]
    prompts = [f"Review: {text}\nIs this review positive or negative?" for text in texts]
    logits = []
    for batch in batches(name, prompts):
        start = torch.full((len(batch.input_ids), 1), model.config.decoder_start_token_id)
        logits.append(model(**batch, decoder_input_ids=start).logits[:, 0, answers])
    return from_logits(logits)


@torch.inference_mode()
def minilm(texts: list[str]) -> Verdicts:
    """Zero-shot: is the sentence nearer to a typical complaint or to typical praise?"""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = AutoModel.from_pretrained(name)
    anchors = ["this is terrible, i hate it.", "this is excellent, i love it."]
    sums = [
        (model(**batch).last_hidden_state * batch.attention_mask.unsqueeze(-1)).sum(dim=1)
        for batch in batches(name, anchors + texts)
    ]
    vectors = torch.nn.functional.normalize(torch.cat(sums))
    return from_scores((vectors[2:] @ (vectors[1] - vectors[0])).tolist())


MODELS: dict[str, Callable[[list[str]], Verdicts]] = {
    "VADER": vader,
    "TextBlob": textblob,
    "AFINN": afinn,
    "DistilBERT": distilbert,
    "Flan-T5": flan_t5,
    "MiniLM": minilm,
}
