"""Build sentiment.parquet: review sentences from six domains, judged by six pre-trained models.

Needs pyarrow, and what sentences.py and sentiment_models.py name.
Run: python data/build_sentiment.py NLTK_DATA/corpora
"""

import argparse
from pathlib import Path

from sentences import pick_sentences
from sentiment_models import MODELS

OUT = Path(__file__).with_name("sentiment.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Build {OUT.name}.")
    parser.add_argument("corpora", type=Path, help="the corpora folder of NLTK's data, unzipped")
    corpora = parser.parse_args().corpora
    try:
        table = pick_sentences(corpora)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing; data/README.md says where to get it")

    table.insert(0, "id", [f"s{number:04}" for number in range(1, len(table) + 1)])
    for name, judge in MODELS.items():
        verdicts = judge(table["text"].tolist())
        table[f"pred_{name}"] = verdicts.predictions
        if verdicts.confidences is not None:
            table[f"conf_{name}"] = verdicts.confidences
    table["label"] = table.pop("label")

    table.to_parquet(OUT, index=False)
    print(f"{OUT.name}: {len(table)} items, {OUT.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
