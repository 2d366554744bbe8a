import shutil

import pandas as pd
import pytest

from cams_core import read_stream
from cams_core.streams.read import read_items
from tests.made_sessions import picture, sound
from tests.streams.reading.samples import cells, quiet, upload, warning, zipped

pytestmark = quiet


def table(*paths, kind="image"):
    return f"{kind},pred_a,pred_b\n" + "".join(f"{path},x,x\n" for path in paths)


def contents(stream):
    return {path: read() for path, read in stream.media.items()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data" / "img").mkdir(parents=True)
    (tmp_path / "data" / "img" / "a.png").write_bytes(b"picture")
    (tmp_path / "outside.png").write_bytes(b"private")
    return tmp_path / "data"


def test_a_folder_with_its_table(folder):
    (folder / "items.csv").write_text(table("img/a.png", "img\\a.png", "img/gone.png"))
    stream = read_stream(folder)
    assert contents(stream) == {"img/a.png": b"picture", "img\\a.png": b"picture"}
    assert "'img/gone.png'" in warning(stream, "1 of 3 pictures are missing")


def test_a_path_reaches_nothing_outside_the_folder(folder):
    (folder / "link.png").symlink_to(folder.parent / "outside.png")
    (folder / "notes.txt").write_text("no picture")
    paths = ["../outside.png", folder.parent / "outside.png", "link.png", "notes.txt"]
    (folder / "items.csv").write_text(table(*paths))
    stream = read_stream(folder / "items.csv")
    assert stream.media == {}
    assert warning(stream, "4 of 4 pictures are missing")


@pytest.mark.parametrize("as_zip", [False, True])
def test_an_upload_reaches_no_file_on_the_server(folder, monkeypatch, as_zip):
    monkeypatch.chdir(folder)
    text = table("img/a.png", folder / "img" / "a.png", "../outside.png")
    file = upload(zipped({"t.csv": text}), "t.zip") if as_zip else upload(text, f"{folder}/t.csv")
    assert read_stream(file).media == {}


def test_clips_uploaded_beside_their_table():
    stream = read_stream([upload(table("clips/a.wav", kind="audio")), upload(b"clip", "a.wav")])
    assert contents(stream) == {"clips/a.wav": b"clip"}


def test_a_zip_as_macos_makes_it(tmp_path):
    members = {
        "data/items.csv": table("img/café.png"),
        "data/img/Cafe\u0301.PNG": "picture",
        "__MACOSX/data/._items.csv": "junk",
    }
    (tmp_path / "data.zip").write_bytes(zipped(members))
    assert contents(read_stream(tmp_path / "data.zip")) == {"img/café.png": b"picture"}


def test_pictures_with_no_table_are_items(folder):
    items = read_items(folder)
    assert items.frame.to_dict("list") == {"id": ["img/a.png"], "image": ["img/a.png"]}
    assert contents(items) == {"img/a.png": b"picture"}


def test_a_session_keeps_its_pictures_when_the_folder_goes(folder, store):
    (folder / "items.csv").write_text(table("img/a.png"))
    session = store.create("pictures", read_stream(folder))
    shutil.rmtree(folder)
    assert contents(session.stream()) == {"img/a.png": b"picture"}


@pytest.mark.parametrize("as_file", [True, False])
def test_files_held_in_the_table(as_file):
    pictures = [picture(0), picture(255)]
    frame = pd.DataFrame(
        {
            "img": [{"bytes": content, "path": None} for content in pictures],
            "audio": [sound(), None],
            "pred_a": [b"x", b"y"],
            "pred_b": ["x", "x"],
        }
    )
    stream = read_stream(upload(frame.to_parquet(), "t.parquet") if as_file else frame)
    read, files = cells(stream), contents(stream)
    assert [files[path] for path in read["image"]] == pictures
    assert [files.get(path) for path in read["audio"]] == [sound(), None]
    assert (stream.classes, stream.warnings) == (["x", "y"], ())
