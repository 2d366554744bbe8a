import json

import pytest

from cams_core.server.access.people import add_user
from cams_core.server.api.limits import BATCH_ROWS, BODY_BYTES
from tests.made_streams import make_frame, make_stream

AT = "/api/sessions/größe 1"
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def session(store):
    return store.create("größe 1", make_stream(5), "cams", 10, live=True)


@pytest.fixture
def client(client_for, session):
    return client_for()


def test_the_routes_mirror_the_session(client, session):
    rows = make_frame(9)[5:].to_dict("records")
    assert client.post(f"{AT}/items", json=rows).json() == session.add(rows)
    query = client.get(f"{AT}/query").json()
    assert query["query_id"] == session.ask().id
    assert "label" not in query["item"]
    assert client.post(f"{AT}/labels", json={**query, "label": 7}).json()["labels_used"] == 1
    assert session.answers()[["label", "annotator"]].to_numpy().tolist() == [["7", "local"]]

    reopened = client.post(f"{AT}/undo").json()
    assert client.post(f"{AT}/labels", json={**query, "label": "c0"}).status_code == 409
    assert client.post(f"{AT}/skip", json=reopened).json()["skipped"] == 1
    again = client.post(f"{AT}/labels", json={**reopened, "correct": True})
    assert (again.status_code, "already skipped" in again.json()["detail"]) == (409, True)
    assert client.get(AT).json()["rounds"] == 9
    assert client.get("/api/sessions").json() == ["größe 1"]


def test_a_label_is_signed_with_the_tokens_name(client_for, session, store):
    ana = client_for(add_user(store.database, "ana", "annotator"))
    query = ana.get(f"{AT}/query").json()
    ana.post(f"{AT}/labels", json={**query, "annotator": "ben", "label": "c0"})
    assert session.answers()["annotator"].tolist() == ["ana"]
    assert ana.post(f"{AT}/items", json=[{"pred_m0": "c0"}]).status_code == 403


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("items", "[{", "not JSON"),
        ("items", '{"pred_m0": "c0"}', "valid list"),
        ("items", '[{"pred_m0": "c0"}, NaN]', "Row 2"),
        ("items", '[{"pred_m0": "c0"}, {"pred_\\ud800": "c0"}]', "row 2"),
        pytest.param("items", json.dumps([{}] * (BATCH_ROWS + 1)), "10000", id="rows"),
        pytest.param("items", json.dumps([{f"k{n}": 0} for n in range(3000)]), "cells", id="cells"),
        ("labels", '{"label": "c0"}', "query_id"),
        ("labels", '{"query_id": 1}', "either a label"),
        ("labels", '{"query_id": 1, "label": " "}', "empty"),
        ("labels", '{"query_id": 1, "label": "\\ud800"}', "label"),
    ],
)
def test_a_bad_request_says_why_and_stores_nothing(client, session, route, body, words):
    session.ask()
    before = session.status()
    reply = client.post(f"{AT}/{route}", content=body, headers=JSON)
    assert (reply.status_code, session.status()) == (422, before)
    assert words in reply.json()["detail"]


def test_other_refusals(client):
    assert "Content-Type" in client.post(f"{AT}/items", content="[]").json()["detail"]
    assert client.get("/api/sessions/none").status_code == 404
    assert client.post(f"{AT}/items", content="[" * 100_000, headers=JSON).status_code == 400


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused(client, chunked):
    body = b"[" + b" " * BODY_BYTES + b"]"
    reply = client.post(f"{AT}/items", content=iter([body]) if chunked else body, headers=JSON)
    assert (reply.status_code, "16 MiB" in reply.json()["detail"]) == (413, True)
