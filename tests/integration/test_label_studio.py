"""Our export in a real Label Studio, and its exports in our reader. Run by `make integration`."""

import os
import secrets
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from cams_core import read_stream
from cams_core.export import export
from cams_core.streams.read import read_labels
from tests.made_streams import answer, make_frame, truth_of
from tests.serving import ROOT, free_port

pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("ignore::cams_core.InputWarning")]
PROGRAM = os.environ.get("CAMS_LABEL_STUDIO", ROOT / ".venv-label-studio/bin/label-studio")
CONFIG = """<View><Text name="text" value="$text"/><Choices name="label" toName="text">
<Choice value="c0"/><Choice value="c1"/><Choice value="c2"/></Choices></View>"""
OFFLINE = {
    **dict.fromkeys(("LATEST_VERSION_CHECK", "COLLECT_ANALYTICS"), "false"),
    **dict.fromkeys(("SENTRY_DSN", "FRONTEND_SENTRY_DSN"), ""),
}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder, port, token = tmp_path_factory.mktemp("studio"), free_port(), secrets.token_hex(20)
    command = [
        *(PROGRAM, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)),
        *("--data-dir", folder, "--username", "owner@example.com", "--password", token),
        *("--user-token", token, "--enable-legacy-api-token"),
    ]
    environment = {**os.environ, **OFFLINE, "HOME": str(folder)}
    headers, log = {"Authorization": f"Token {token}"}, folder / "log.txt"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120) as client,
    ):
        try:
            deadline, ready = time.monotonic() + 600, False
            while not ready and server.poll() is None and time.monotonic() < deadline:
                time.sleep(1)
                with suppress(httpx.TransportError):
                    ready = client.get("/health").is_success
            assert ready, log.read_text()
            yield client
        finally:
            server.terminate()


def imported(studio, store, frame, tmp_path):
    """Labels a session, and imports all its items. Gives the project's address and the labels."""
    stream = read_stream(frame)
    session, truth = store.create("s", stream, "cams", 6), truth_of(stream)
    labels = {query.item_id: truth[query.item_id] for query in answer(session, truth)}
    export(session, tmp_path / "tasks.json", rows="all")
    made = studio.post("/api/projects", json={"title": "From CAMS", "label_config": CONFIG})
    project = f"/api/projects/{made.raise_for_status().json()['id']}"
    upload = {"file": ("tasks.json", (tmp_path / "tasks.json").read_bytes())}
    reply = studio.post(f"{project}/import", files=upload)
    assert reply.is_success, reply.text
    assert reply.json()["task_count"] == len(frame)
    assert reply.json()["annotation_count"] == len(labels) > 0
    return project, labels


def test_items_with_no_text_are_imported(studio, store, tmp_path):
    frame = make_frame(30).drop(columns="text").assign(width=range(30))
    project, _ = imported(studio, store, frame, tmp_path)
    tasks = studio.get(f"{project}/export", params={"download_all_tasks": True}).json()
    assert {task["data"]["text"] for task in tasks} == {f"width: {n}" for n in range(30)}


@pytest.fixture(params=["{}", "{:03}"], ids=["ids like task numbers", "ids with leading zeros"])
def frame(request):
    made = make_frame(30, silent=0.1).assign(id=[request.param.format(n) for n in range(39, 9, -1)])
    made.loc[[1, 2], "text"] = [None, 'Café "naïve",\n€12']
    return made


@pytest.mark.parametrize(
    ("kind", "suffix"), [("JSON", "json"), ("JSON_MIN", "json"), ("CSV", "csv")]
)
def test_the_labels_that_label_studio_exports_are_read_back(
    studio, store, tmp_path, frame, kind, suffix
):
    project, labels = imported(studio, store, frame, tmp_path)
    wanted = {"exportType": kind, "download_all_tasks": True}
    file = tmp_path / f"project.{suffix}"
    file.write_bytes(studio.get(f"{project}/export", params=wanted).raise_for_status().content)
    again = store.create("again", read_stream(frame), known_labels=read_labels(file))
    assert dict(again.answers()[["item_id", "label"]].to_numpy()) == labels


def test_a_snapshot_with_predictions_is_read_back_as_a_stream(studio, store, tmp_path, frame):
    project, _ = imported(studio, store, frame, tmp_path)
    whole = {"serialization_options": {"predictions": {"only_id": False}}}
    snapshot = studio.post(f"{project}/exports/", json=whole).raise_for_status().json()["id"]
    file = tmp_path / "snapshot.json"
    download = studio.get(f"{project}/exports/{snapshot}/download")
    file.write_bytes(download.raise_for_status().content)
    back = read_stream(file).to_frame().set_index("id").loc[frame["id"]]
    assert "cams_id" not in back
    for column in ("text", "pred_m0", "pred_m1", "pred_m2"):
        assert back[column].fillna("").tolist() == frame[column].fillna("").tolist()
