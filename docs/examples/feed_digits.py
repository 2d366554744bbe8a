"""Feeds a live session with handwritten digits, as three scikit-learn models read them.

pip install scikit-learn, start `cams`, and run this with the same store. Then label at
http://127.0.0.1:8501/?session=live-digits while the items arrive.
"""

import base64
import io
import time

import click
import numpy as np
import pandas as pd
import requests
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from cams_core import Store, read_stream

NAME = "live-digits"
TRAINING = 300
BATCH = 10


def as_data_uri(pixels: np.ndarray) -> str:
    grey = (255 - pixels.reshape(8, 8) * 255 / 16).astype(np.uint8)
    Image.fromarray(grey).resize((96, 96)).save(file := io.BytesIO(), "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


@click.command(help=__doc__)
@click.option("--url", default="http://127.0.0.1:8501")
@click.option("--token", envvar="CAMS_TOKEN", help="An owner's, once the app has users.")
@click.option("--items", default=1000)
@click.option("--pause", default=1.0, help="Seconds between batches.")
def main(url: str, token: str | None, items: int, pause: float) -> None:
    pixels, digits = load_digits(return_X_y=True)
    models = {
        "neighbours": KNeighborsClassifier(),
        "bayes": GaussianNB(),
        "tree": DecisionTreeClassifier(random_state=0),
    }
    for model in models.values():
        model.fit(pixels[:TRAINING], digits[:TRAINING])

    store = Store()
    if NAME not in store.names():
        header = pd.DataFrame(columns=["id", "image", *(f"pred_{name}" for name in models)])
        stream = read_stream(header, classes=list("0123456789"), live=True)
        store.create(NAME, stream, live=True, rate=50)  # 50 labels per 1,000 items

    headers = {"Authorization": f"Bearer {token}"} if token else {}
    arriving = np.arange(TRAINING, len(digits))[:items]
    for start in range(0, len(arriving), BATCH):
        batch = arriving[start : start + BATCH]
        votes = {f"pred_{name}": model.predict(pixels[batch]) for name, model in models.items()}
        pictures = [as_data_uri(each) for each in pixels[batch]]
        rows = pd.DataFrame({"id": batch, "image": pictures, **votes}).to_dict("records")
        reply = requests.post(
            f"{url}/api/sessions/{NAME}/items", json=rows, headers=headers, timeout=60
        )
        if not reply.ok:
            raise click.ClickException(reply.text)
        for decision in reply.json():
            note = " (queued for a person)" if decision["queried"] else ""
            print(f"{decision['item_id']}: {decision['model']} says {decision['prediction']}{note}")
        time.sleep(pause)


if __name__ == "__main__":
    main()
