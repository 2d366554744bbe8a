"""Real models from the Hugging Face Hub. Needs the `hf` extra; run with `pytest -m hub`."""

from importlib.util import find_spec

import pandas as pd
import pytest

from cams_core import InputError, read_stream
from cams_core.streams.models import ModelRunner
from cams_core.streams.models.loading import load_model
from tests.made_sessions import media_folder

pytestmark = pytest.mark.hub

SENTIMENT = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = ["A wonderful, moving film.", "Dull, slow and awful.", "I loved it. " * 400]


def test_a_text_classifier_from_the_command_line_and_from_python(cams, tmp_path):
    items, out = tmp_path / "items.csv", tmp_path / "out.parquet"
    pd.DataFrame({"text": TEXTS}).to_csv(items, index=False)
    result = cams("predict", items, "--model", f"bert={SENTIMENT}", "--out", out)
    assert "3 done, 0 failed" in result.stdout
    frame = read_stream(out, models={"again": load_model(SENTIMENT)}).to_frame()
    assert frame["pred_bert"].tolist() == ["POSITIVE", "NEGATIVE", "POSITIVE"]
    assert frame["pred_again"].equals(frame["pred_bert"])
    assert frame["conf_bert"].between(0.5, 1).all()


def test_a_picture_classifier(cams, tmp_path):
    folder, out = media_folder(tmp_path / "in", 3), tmp_path / "in" / "out.parquet"
    result = cams("predict", folder, "--model", "net=hf:microsoft/resnet-50", "--out", out)
    assert "3 done, 0 failed" in result.stdout
    assert pd.read_parquet(out)[["pred_net", "conf_net"]].notna().all(axis=None)


def test_an_entailment_model_in_a_folder_chooses_among_the_classes(cams, tmp_path):
    import transformers

    names = dict(enumerate(["contradiction", "neutral", "entailment"]))
    config = transformers.DistilBertConfig(dim=12, hidden_dim=12, n_layers=1, id2label=names)
    config.label2id = {name: code for code, name in names.items()}
    folder, items, out = tmp_path / "untrained", tmp_path / "items.csv", tmp_path / "out.csv"
    transformers.DistilBertForSequenceClassification(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(SENTIMENT[3:]).save_pretrained(folder)
    pd.DataFrame({"text": TEXTS}).to_csv(items, index=False)
    run = ["predict", items, "--model", f"nli=hf:{folder}", "--classes", "film,food", "--out", out]
    assert "3 done, 0 failed" in cams(*run).stdout
    assert set(pd.read_csv(out)["pred_nli"]) <= {"film", "food"}


def test_a_model_that_is_no_classifier_is_refused(cams, tmp_path):
    items = tmp_path / "items.csv"
    pd.DataFrame({"text": TEXTS}).to_csv(items, index=False)
    model = "base=hf:distilbert/distilbert-base-uncased"
    result = cams("predict", items, "--model", model, "--out", tmp_path / "out.csv")
    assert result.exit_code == 1 and "no trained classifier" in result.stderr


@pytest.mark.parametrize(("family", "longest"), [("Roberta", 32), ("XLNet", 512)])
def test_a_long_text_is_cut_to_what_the_model_takes(family, longest):
    import transformers

    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2}
    if family == "Roberta":
        config = transformers.RobertaConfig(vocab_size=30522, max_position_embeddings=34, **sizes)
    else:
        config = transformers.XLNetConfig(d_model=12, n_layer=1, n_head=2, d_inner=12)
    model = getattr(transformers, f"{family}ForSequenceClassification")(config)
    lengths = []
    model.register_forward_pre_hook(
        lambda _, __, given: lengths.append(given["input_ids"].shape[1]), with_kwargs=True
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(SENTIMENT[3:], model_max_length=10**30)
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    answers = ModelRunner("m", pipeline).predict(pd.DataFrame({"text": TEXTS}))
    assert not answers.failed.any() and lengths == [longest]


@pytest.mark.skipif(find_spec("timm") is not None, reason="timm is installed")
def test_a_timm_model_names_the_package_that_it_needs():
    with pytest.raises(InputError, match="pip install timm"):
        load_model("hf:timm/resnet18.a1_in1k")
