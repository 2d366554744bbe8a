"""A real language model on a real server: llama.cpp's `llama-server`, which must be on the PATH.

Needs the `hf` and `openai` extras and the gguf package; run with `pytest -m hub`.
"""

import json
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.hub

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(path):
    """The model is published as safetensors, and llama.cpp reads GGUF."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).flatten(0, 2)
        weights = tensor.half() if tensor.ndim == 2 else tensor.float()
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def base_url(tmp_path):
    assert shutil.which("llama-server"), "Install llama.cpp, and put llama-server on the PATH."
    write_gguf(model := tmp_path / "model.gguf")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "-c", "512", "-np", "1", "-t", "1"]
    with subprocess.Popen(["llama-server", "-m", model, *flags]) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            model.unlink()


def test_constrained_and_free_answers(cams, base_url, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    items, out = tmp_path / "items.csv", tmp_path / "out.csv"
    texts = ["France", "Japan", "a land far away " * 200]
    pd.DataFrame({"text": texts}).to_csv(items, index=False)
    run = ["predict", items, "--model", "smol=openai:smol", "--base-url", base_url, "--out", out]
    run += ["--classes", "Tokyo,Paris", "--price", "1/2", "--max-tokens", 24]
    result = cams(*run)
    assert "2 done, 1 failed" in result.stdout and "context" in result.stderr
    answers = pd.read_csv(out)[:2]
    assert set(answers["pred_smol"]) <= {"Paris", "Tokyo"}
    assert answers["conf_smol"].between(0.1, 1, inclusive="left").all()
    assert 50e-6 < pd.read_csv(tmp_path / "out.costs.csv")["cost"].item() < 200e-6
    cams(*run, "--prompt", "What is the capital of {text}?", "--constrain", "no")
    answers = pd.read_csv(out)[:2]
    assert answers["pred_smol"].tolist() == ["Paris", "Tokyo"]
    assert answers["conf_smol"].between(0.3, 1).all()
