"""Inputs that several of these tests use."""

import io
import wave

from PIL import Image

from tests.made_streams import make_frame


def picture(shade):
    content = io.BytesIO()
    Image.new("L", (8, 8), shade).save(content, "PNG")
    return content.getvalue()


def sound():
    content = io.BytesIO()
    with wave.open(content, "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(1600))
    return content.getvalue()


def media_folder(folder, items=6):
    """A stream's folder, in which item n has a picture of shade n."""
    (folder / "pictures").mkdir(parents=True)
    frame = make_frame(items).assign(image=[f"pictures/{n}.png" for n in range(items)])
    for shade, path in enumerate(frame["image"]):
        (folder / path).write_bytes(picture(shade))
    (folder / "clip.wav").write_bytes(sound())
    frame.assign(audio="clip.wav").to_csv(folder / "stream.csv", index=False)
    return folder
