import io
import zipfile
from pathlib import Path

import pytest

from cams_core import InputError, read_stream

INPUTS = Path(__file__).parent / "inputs"
CLEAN = {
    "id": ["007", "008", "009", "010"],
    "text": [
        "Great café, naïve décor",
        "Cold soup; slow waiter",
        'They said "never again"\nand left',
        "Worth €12",
    ],
    "pred_a": ["good", "bad", "bad", "good"],
    "pred_b": ["good", "good", "bad", "bad"],
    "label": ["bad", "bad", "bad", "good"],
}
quiet = pytest.mark.filterwarnings("ignore::cams_core.InputWarning")


def upload(content, name="table.csv"):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def cells(stream):
    """Column → its cells, with None for an empty one."""
    frame = stream.to_frame()
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def read(text, name="table.csv", **options):
    return read_stream(upload(text, name), **options)


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read_stream(upload(source) if isinstance(source, str) else source, **options)
    return caught.value.message.with_flags


def warning(stream, words):
    (found,) = [message for message in stream.warnings if words in message]
    return found
