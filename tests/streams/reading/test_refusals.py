import gzip
import io
import re
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cams_core import InputError
from cams_core.streams import limits
from tests.streams.reading.samples import CLEAN, INPUTS, quiet, read, refusal, upload, zipped

pytestmark = quiet
HEAD = "id,pred_a,pred_b"
PARQUET = pd.DataFrame(CLEAN).to_parquet()
BAD = [
    ("t.csv", "", "t.csv is empty"),
    ("t.csv", "\n,,\n", "t.csv is empty"),
    ("t.csv", f"{HEAD}\n", "has no items"),
    ("t.csv", f'{HEAD}\n"a\nb",x,y\n2,x\n', "line 4: split at ',', this row has 2 cell"),
    ("t.csv", f"{HEAD}\n1,x,y\n2,x,y,z\n", "line 3: split at ',', this row has 4 cell"),
    ("t.csv", f'{HEAD}\n1,x,y\n2,x,"y\n3,x,y\n', "line 3: a quote is never closed"),
    ("t.csv", "id,text\n1,x\n", "no model's predictions"),
    ("t.csv", f"{HEAD},Pred_A\n1,x,y,x\n", "'pred_a' and 'Pred_A' would both be"),
    ("t.csv", f"{HEAD}\n1,x,y\n,x,y\n", "line 3, column 'id': this row has no id"),
    ("t.csv", f"{HEAD}\n1,,\n", "no model gives any answer"),
    ("t.csv", f"{HEAD},policy_p__a\n1,x,y,-1\n", "line 2, column 'policy_p__a': '-1' is not a"),
    ("t.csv", f"{HEAD},policy_p__a\n1,x,y,inf\n", "'inf' is not a weight"),
    ("t.csv", f"{HEAD},policy_p__c\n1,x,y,1\n", "there is no model 'c'"),
    ("t.csv", f"{HEAD},conf_a\n1,x,y,90\n", "'90' is not a confidence"),
    ("t.csv", f"{HEAD},prob_c__x\n1,x,y,0.2\n", "one class's probability"),
    ("t.csv", f"{HEAD},{'z' * 1_001}\n1,x,y,1\n", "this name is longer than the limit"),
    ("t.csv.gz", gzip.compress(f"{HEAD}\n1,x,y\n".encode())[:-9], "cut short"),
    ("t.parquet", PARQUET[:-50], "Parquet file t.parquet is damaged, cut short"),
    ("t.csv", PARQUET, "t.csv is not a text file"),
    ("t.xlsx", "not a workbook", "t.xlsx is damaged"),
    ("t.zip", zipped({"notes.md": "x"}), "t.zip holds no table"),
    ("t.npy", (INPUTS / "predictions.npy").read_bytes()[:-9], "cut short"),
    ("t.jsonl", '{"pred_a": 1}\n\n{"pred_a": }\n', "line 3, character 12"),
    ("t.jsonl", '{"pred_a": ["x", "y"], "pred_b": "x"}\n', "is not one class"),
    ("t.json", "[" * 100_000, "nested too deeply"),
    ("t.pkl", "x", ".pkl files cannot be read"),
]


@pytest.mark.parametrize(("name", "content", "words"), BAD, ids=[each[2] for each in BAD])
def test_bad_input_is_named(name, content, words):
    assert words in refusal(upload(content, name))


def test_a_missing_file(tmp_path):
    assert "There is no file or folder" in refusal(tmp_path / "gone.csv")


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(INPUTS.glob("[a-z]*.*"))),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.text('",;\n{}[]:0.-_ ', max_size=2))),
)
def test_a_damaged_file_is_refused_or_gives_a_sound_stream(path, edits):
    content = path.read_bytes()
    for share, dropped, added in edits[:3]:
        at = int(share * len(content))
        content = content[:at] + added.encode() + content[at + dropped :]
    with suppress(InputError):
        stream = read(content, path.name)
        assert stream.to_frame()["id"].is_unique
        assert stream.layout.to_batch(stream.table).votes.max() < len(stream.classes)


def test_limits_on_models_classes_and_cells():
    models = pd.DataFrame([["x"] * 1_001]).add_prefix("pred_")
    assert "1,001 models, and the limit is 1,000" in refusal(models)
    classes = pd.DataFrame({"pred_a": range(10_001), "pred_b": 0})
    assert "row 10001, column 'pred_a': with '10000' there are more than" in refusal(classes)
    long = "pred_a,pred_b,text\n" + "x,y,t\n" * 60 + "x,y," + "t" * (2**20 + 1)
    assert "line 62, column 'text': this cell is longer than the limit" in refusal(long)


def test_limits_on_rows_and_unpacked_size(monkeypatch):
    text = "pred_a,pred_b\n" + "x,y\n" * 600_000
    monkeypatch.setattr(limits, "MAX_ROWS", 1_000)
    assert "more than 1,000 rows" in refusal(text)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    for packed in (
        upload(gzip.compress(text.encode()), "t.csv.gz"),
        upload(zipped({"t.csv": text}), "t.zip"),
    ):
        assert "larger than 1 MiB when unpacked" in refusal(packed)


def test_a_stated_size_is_refused_before_memory_is_taken():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 20)}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), header)
    assert "which is the limit" in refusal(upload(array.getvalue(), "t.npy"))
    pd.DataFrame(CLEAN).to_excel(book := io.BytesIO(), engine="openpyxl")
    with zipfile.ZipFile(book) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    wide = {name: re.sub(rb'"A1:F5"', b'"A1:XFD1048576"', part) for name, part in parts.items()}
    assert "up to cell XFD1048576" in refusal(upload(zipped(wide), "t.xlsx"))
