import math
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from cams_core import InputError, read_stream
from cams_core.streams.models import LanguageModel, ModelRunner
from cams_core.streams.models.confidence import confidence_in
from tests.made_sessions import media_folder
from tests.streams.models.chat_server import ChatServer, prompt_of

pytestmark = pytest.mark.filterwarnings("ignore::cams_core.InputWarning")

KEY = "sk-made-up-for-this-test"
CLASSES = ["good", "bad"]
TRUTH = CLASSES * 6
ITEMS = pd.DataFrame(
    {"text": [f"{'cold' if n % 2 else 'tasty'} #{n}." for n in range(12)], "town": "Lyon"}
).assign(label=TRUTH)
AT_ONCE = {"Retry-After": "0"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ITEMS.to_csv("items.csv", index=False)
    with ChatServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def predict(cams, server):
    run = ["predict", "items.csv", "--classes", "good,bad", "--out", "out.csv"]
    return lambda *more: cams(*run, "--model", "a=openai:mini", "--base-url", server.url, *more)


def ask(server, items=ITEMS, **settings):
    runner = ModelRunner("m", LanguageModel("mini", base_url=server.url, **settings), CLASSES)
    return runner.predict(items), " ".join(runner.warnings())


def test_classes_confidences_and_costs_from_the_command_line(predict, server):
    result = predict("--price", "a=0,15/0,60")
    out = pd.read_csv("out.csv")
    assert out["pred_a"].tolist() == TRUTH and out["conf_a"].tolist() == pytest.approx([0.8] * 12)
    assert "1,200 input and 60 output tokens" in result.stdout
    assert pd.read_csv("out.costs.csv").to_dict("list") == {"model": ["a"], "cost": [1.8e-5]}
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["enum"] == CLASSES
    assert server.keys == {f"Bearer {KEY}"}
    assert not any(KEY in path.read_text() for path in Path().iterdir())


def token(text, chance, **others):
    top = [token(*other) for other in others.items()]
    return SimpleNamespace(token=text, bytes=None, logprob=math.log(chance), top_logprobs=top)


@pytest.mark.parametrize(
    ("tokens", "confidence"),
    [
        ([token("good", 0.03, CLASS=0.9, bad=0.01)], 0.75),
        ([token(" go", 0.5, Good=0.1, b=0.2), token("od", 0.1, ing=0.9)], 0.75),
        ([token("good", 0.6, fine=0.2, nice=0.15)], 0.8),
        ([token("good", 0.1), token("? Yes,", 0.2), token(" good", 0.9)], 0.9),
        ([token("goodness", 0.5)], None),
    ],
)
def test_the_confidence_is_a_share_among_the_classes(tokens, confidence):
    assert confidence_in("good", CLASSES, tokens) == pytest.approx(confidence)


def test_a_rerun_pays_only_for_what_is_new(predict, server):
    predict()
    assert "That costs 0.000105" in predict("--price", "1/1").stdout
    more = pd.concat([ITEMS[::-1], pd.DataFrame({"text": ["tasty and new"] * 2})])
    more.assign(added=1).to_csv("items.csv", index=False)
    predict()
    assert len(server.requests) == 13
    predict("--model", "b=openai:large")
    assert [request["model"] for request in server.requests[13:]] == ["large"] * 13
    predict("--model", "b=openai:large", "--prompt", "b=Be strict.")
    assert len(server.requests) == 39 and prompt_of(server.requests[-1]).startswith("Be strict.")


def test_from_python_with_a_cache(server):
    for _ in range(2):
        model = LanguageModel("mini", base_url=server.url, prices=(2, 10), cache="kept")
        stream = read_stream(ITEMS, CLASSES, models={"m": model})
        assert stream.to_frame()["pred_m"].tolist() == TRUTH
        assert model.cost == pytest.approx(250e-6) and KEY not in repr(vars(model))
    assert len(server.requests) == 12


def test_a_template_fills_in_columns_and_leaves_other_braces(server):
    items = pd.DataFrame({"text": ["tasty {town}"], "town": ["Lyon"]})
    ask(server, items, prompt='{Text} in {town}: {classes}? {"label": 1}', constrain=False)
    assert prompt_of(server.requests[0]) == 'tasty {town} in Lyon: good, bad? {"label": 1}'
    assert "response_format" not in server.requests[0]


def test_items_without_text(predict, server, cams, tmp_path):
    ask(server, ITEMS[["town", "label"]])
    [request] = server.requests
    assert "<item>\ntown: Lyon\n</item>" in prompt_of(request)
    flags = ["--base-url", server.url, "--classes", "good,bad", "--out", "out.zip"]
    cams(
        "predict",
        media_folder(tmp_path / "in", 1),
        "--model",
        "a=openai:m",
        "--ignore",
        "text",
        *flags,
    )
    assert "data:image/jpeg;base64," in prompt_of(server.requests[1])


@pytest.mark.parametrize("names_it", [True, False])
@pytest.mark.parametrize(
    "field", ["response_format", "logprobs", "temperature", "max_completion_tokens"]
)
def test_a_field_that_the_server_rejects_is_left_out_from_then_on(server, field, names_it):
    error = (400, f"Unsupported parameter: {field}" if names_it else "Bad request", {})
    server.fault = lambda request: error if field in request else None
    assert ask(server, ITEMS[:4])[0].classes == TRUTH[:4]
    assert len(server.requests) <= (5 if names_it else 8)
    if names_it and field != "response_format":
        assert "response_format" in server.requests[-1]


def test_a_bad_first_item_costs_only_its_own_answer(server):
    server.fault = lambda request: (400, "Too long", {}) if "#0." in prompt_of(request) else None
    answers, warning = ask(server)
    assert answers.classes == [None, *TRUTH[1:]] and "1 of 12" in warning and "Too long" in warning
    assert answers.confidences[1:] == pytest.approx(0.8)


def test_a_rate_limit_is_waited_out(server):
    server.fault = lambda _: (429, "Slow down", AT_ONCE) if len(server.requests) in (3, 4) else None
    assert ask(server, workers=1)[0].classes == TRUTH and len(server.requests) == 14


@pytest.mark.parametrize(
    ("fault", "requests", "message"),
    [
        ((401, f"Incorrect API key {KEY[:12]}***", {}), 5, "did not accept the key"),
        ((403, f"{KEY} may not", {}), 5, "[key] may not"),
        ((404, "No such model", {}), 5, "No such model"),
        ((429, "insufficient_quota", {}), 5, "insufficient_quota"),
        ((429, "Slow down", AT_ONCE), 12, "Slow down"),
        ((503, "Busy", AT_ONCE), 7, "Busy"),
        ((200, "Not a completion", {}), 5, "not a chat completion"),
    ],
)
def test_a_server_that_keeps_refusing_is_left_alone(predict, server, fault, requests, message):
    server.fault = lambda _: fault
    result = predict("--workers", 1)
    assert result.exit_code == 1 and len(server.requests) == requests
    assert message in result.stderr and "7 of them were not sent" in result.stderr
    assert KEY[:12] not in result.output + result.stderr


def test_a_request_that_times_out_is_not_repeated(server):
    over = threading.Event()
    server.fault = lambda request: str(over.wait(30)) if "#1." in prompt_of(request) else None
    answers, warning = ask(server, ITEMS[:2], timeout=1)
    over.set()
    assert answers.failed.tolist() == [False, True] and len(server.requests) == 2
    assert "no reply within 1 seconds" in warning


def test_as_many_requests_are_under_way_as_there_are_workers(server):
    room, together, crowded = threading.Semaphore(3), threading.Barrier(3, timeout=30), []

    def fault(request):
        crowded.append(not room.acquire(blocking=False))
        if len(server.requests) > 1:
            together.wait()
        room.release()

    server.fault = fault
    assert ask(server, ITEMS[:10], workers=3)[0].classes == TRUTH[:10] and not any(crowded)


def test_replies_with_no_class_are_counted_and_not_paid_for_again(predict, server):
    replies = {"#1.": "I cannot say.", "#2.": "", "#3.": "Overall it is **bad**."}
    server.fault = lambda r: next((text for n, text in replies.items() if n in prompt_of(r)), None)
    predict()
    warning = predict().stderr
    assert "2 of 12 outputs" in warning and "I cannot say." in warning and "--max-tokens" in warning
    assert pd.read_csv("out.csv")["pred_a"].fillna("")[:4].tolist() == ["good", "", "", "bad"]
    assert len(server.requests) == 12


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--prompt", "{text} {label}"], "asks for 'label'"),
        (["--prompt", "@absent.txt"], "absent.txt"),
        (["--price", "a=0,15"], "two prices"),
        (["--price", "z=1/2"], "z=openai:MODEL"),
        (["--timeout", "0"], "above 0"),
        (["--classes", ""], "needs a list of the classes"),
        (["--cache", "items.csv"], "not a file of kept answers"),
    ],
)
def test_a_mistake_is_found_before_any_request(predict, server, flags, message):
    result = predict(*flags)
    assert result.exit_code != 0 and message in result.stderr and not server.requests


def test_a_local_server_needs_no_key_but_the_client_is_needed(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert ask(server, ITEMS[:1])[0].classes == ["good"]
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InputError, match=r"cams\[openai\]"):
        ask(server)
