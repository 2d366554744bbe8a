"""Pick short labelled review sentences from four CC BY 4.0 corpora in NLTK's data.

Needs pandas, and the corpora unzipped in one folder.
"""

import hashlib
import html
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

Row = tuple[str, str, str]  # text, domain, label

# Sentences per class, so that every domain is balanced.
PER_CLASS = {
    "films": 200,
    "pros and cons": 200,
    "music players": 160,
    "phones": 60,
    "cameras": 40,
    "home and office": 140,
}
PRODUCTS = {
    "product_reviews_1/Canon_G3.txt": "cameras",
    "product_reviews_1/Nikon_coolpix_4300.txt": "cameras",
    "product_reviews_2/Canon_PowerShot_SD500.txt": "cameras",
    "product_reviews_2/Canon_S100.txt": "cameras",
    "product_reviews_1/Nokia_6610.txt": "phones",
    "product_reviews_2/Nokia_6600.txt": "phones",
    "product_reviews_1/Creative_Labs_Nomad_Jukebox_Zen_Xtra_40GB.txt": "music players",
    "product_reviews_2/MicroMP3.txt": "music players",
    "product_reviews_2/ipod.txt": "music players",
    "product_reviews_1/Apex_AD2600_Progressive_scan_DVD player.txt": "home and office",
    "product_reviews_2/Diaper_Champ.txt": "home and office",
    "product_reviews_2/Hitachi_router.txt": "home and office",
    "product_reviews_2/Linksys_Router.txt": "home and office",
    "product_reviews_2/norton.txt": "home and office",
}
MIN_WORDS, MAX_CHARACTERS = 4, 120

# Deliberately wide: a harmless sentence lost costs nothing, and the corpora have plenty more.
OFFENSIVE = re.compile(
    r"fuck|shit|crap|suck|piss|bitch|damn|sex|porn|erotic|bastard|whore|slut|retard|idiot|moron"
    r"|\b(?:ass(?:es|hole)?|hell|butt|dick|tits?|boobs?|rap(?:e|ed|ist)|nazis?|hitler|holocaust"
    r"|gays?|lesbians?|queer|racis\w+|suicid\w+|terroris\w+|masturbat\w+|naked|nud\w+|fart\w*"
    r"|stupid\w*|dumb\w*|lame|screw(?:ed)?|turd|fubar|fingered|maggots|torn apart|dahmer"
    r"|genocide|abuse|ayatollah|mosque|fanatics|feminist|wives|modern women|chick|freakin)\b"
)
# Handles, addresses, phone numbers, censored words, editors' insertions and leftover markup.
UNWANTED = re.compile(r"[@#*<>\[\]{}_|\\^~`]|https?:|www|\.\s?com\b|\d{3}[- ]\d{4}")
# The film snippets include some in Spanish and Portuguese.
FOREIGN = re.compile(r"\b(?:que|una?|uma?|del|el|los|las|es|muy|pero|por|para|filme|de|se|sin)\b")


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").splitlines()


def films(corpora: Path) -> Iterator[Row]:
    for suffix, label in (("pos", "positive"), ("neg", "negative")):
        for line in lines(corpora / "sentence_polarity" / f"rt-polarity.{suffix}"):
            yield line, "films", label


def pros_and_cons(corpora: Path) -> Iterator[Row]:
    for tag, label in (("Pros", "positive"), ("Cons", "negative")):
        for line in lines(corpora / "pros_cons" / f"Integrated{tag}.txt"):
            text = re.sub(f"</?{tag}>", "", line)
            # "None so far" is praise filed under cons, and the reverse.
            if not re.search(r"\b(?:none|nothing|any|cons?|pros?|review)\b", text, re.IGNORECASE):
                yield text, "pros and cons", label


def products(corpora: Path) -> Iterator[Row]:
    """Sentences whose tagged opinions all point one way, and not all of them weakly."""
    for name, domain in PRODUCTS.items():
        for line in lines(corpora / name):
            tags, _, text = line.partition("##")
            scores = [int(score) for score in re.findall(r"\[([+-]\d)\]", tags)]
            if len({score > 0 for score in scores}) == 1 and max(map(abs, scores)) > 1:
                yield text, domain, "positive" if scores[0] > 0 else "negative"


def tidy(text: str) -> str:
    """Undo the tokenising, and lower the case as half of the corpora already have."""
    text = " ".join(html.unescape(html.unescape(text)).lower().split())  # some are escaped twice
    text = re.sub(r"^(?:\d+|[a-f]) ?[.)] ", "", text)  # a list's numbering
    text = re.sub(r" (?=[.,!?;:)%]|n't\b|'(?:s|t|m|d|re|ve|ll)\b)", "", text)
    text = re.sub(r"([($]) ", r"\1", text)
    return re.sub(r'" ?([^"]*?) ?"', r'"\1"', text)


def suitable(text: str) -> bool:
    return (
        len(text.split()) >= MIN_WORDS
        and len(text) <= MAX_CHARACTERS
        and text.isascii()
        and text.isprintable()
        and text[0].isalnum()
        and not any(pattern.search(text) for pattern in (OFFENSIVE, UNWANTED, FOREIGN))
    )


def by_hash(table: pd.DataFrame, purpose: str) -> pd.DataFrame:
    """A shuffle in which filtering out one sentence leaves the others in their order."""
    keys = [hashlib.sha256(f"{purpose}:{text}".encode()).hexdigest() for text in table["text"]]
    return table.assign(key=keys).sort_values("key").drop(columns="key")


def pick_sentences(corpora: Path) -> pd.DataFrame:
    """A shuffled table of text, domain and label."""
    rows = [*films(corpora), *pros_and_cons(corpora), *products(corpora)]
    table = pd.DataFrame(rows, columns=["text", "domain", "label"])
    table["text"] = table["text"].map(tidy)
    table = table[table["text"].map(suitable)].drop_duplicates(["text", "label"])
    table = by_hash(table.drop_duplicates("text", keep=False), "pick")
    picked = table[table.groupby(["domain", "label"]).cumcount() < table["domain"].map(PER_CLASS)]
    # Shuffled afresh: in the picking order, the largest corpora would all come first.
    return by_hash(picked, "order").reset_index(drop=True)
