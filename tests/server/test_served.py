"""One real server with users, started as `streamlit run app.py` on every address.

It is only ever reached over loopback, and offline.py stops it from reaching anything else.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from benchmarks import routes_fuzz
from cams_core import Store, read_stream
from cams_core.server.access.people import add_user, revoke_user
from cams_core.server.ui.server import _is_for_owners
from tests.made_streams import make_frame
from tests.server import offline
from tests.serving import ROOT, Server, free_port

pytestmark = pytest.mark.slow

PUBLIC_NAME = "labels.localhost"  # browsers resolve it to loopback by themselves
STREAMLIT = [*offline.COMMAND, "streamlit", "run", "app.py", "--server.headless=true"]
STREAMLIT_WIDE = [*STREAMLIT, "--server.address=0.0.0.0", "--server.port={port}"]
CAMS_SERVE = [*offline.COMMAND, "cams_core.cli", "serve", "--no-browser", "--port={port}"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("served") / "cams.db")
    routes_fuzz.make_session(store)
    roles = {"maria": "owner", "ana": "annotator", "ben": "annotator", "class": "guest"}
    tokens = {name: add_user(store.database, name, role) for name, role in roles.items()}
    tls_port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAMS_URL", f"https://{PUBLIC_NAME}:{tls_port}")
        server = Server(store.path, STREAMLIT_WIDE)
    with server:
        yield SimpleNamespace(
            server=server, url=server.url, store=store, tokens=tokens, tls_port=tls_port
        )
        assert offline.REPORT not in server.output()
        assert "Traceback" not in server.output()


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def websocket(app, token, origin=None):
    url = f"ws://127.0.0.1:{app.server.port}/_stcore/stream"
    return connect(
        url, origin=origin, additional_headers=bearer(token), proxy=None, open_timeout=60
    )


def open_as(page, app, name, address="/?"):
    page.goto(f"{app.url}{address}&token={app.tokens[name]}")
    return page


def press(page, key):
    page.wait_for_timeout(400)  # an item takes no key in its first moments
    page.keyboard.press(key)


@pytest.mark.parametrize(
    "command",
    [STREAMLIT_WIDE, [*CAMS_SERVE, "--host=0.0.0.0"]],
    ids=["streamlit run", "cams serve"],
)
def test_it_refuses_to_serve_other_machines_with_no_user(command):
    words = [word.format(port=free_port()) for word in command]
    result = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (result.returncode, "cams users add" in result.stderr) == (1, True)
    assert "Traceback" not in result.stderr
    assert offline.REPORT not in result.stdout


@pytest.mark.parametrize(
    ("request_line", "let_in"),
    [
        ("GET /", {"maria", "ana", "class"}),
        ("GET /results", {"maria", "ana", "class"}),  # the same shell; app.py picks the pages
        ("GET /api/sessions", {"maria", "ana"}),
        ("GET /api/openapi.json", {"maria", "ana"}),
        ("GET /media/some.csv", {"maria"}),
        ("GET /_stcore/metrics", {"maria"}),
        ("OPTIONS /_stcore/upload_file/a/b", {"maria"}),
        ("GET /_stcore/health", {"maria", "ana", "class", None}),
    ],
)
def test_who_reaches_what(app, request_line, let_in):
    method, path = request_line.split()
    with httpx.Client(base_url=app.url, timeout=60, verify=False) as client:
        for name in ("maria", "ana", "class", None):
            reply = client.request(method, path, headers=bearer(app.tokens.get(name)))
            assert (reply.status_code not in (401, 403)) == (name in let_in), name


def test_the_websocket_needs_a_token_and_our_own_origin(app):
    token = app.tokens["maria"]
    for refused in [(None, app.url), (token, "http://other.example"), (token, "http://localhost")]:
        with pytest.raises(InvalidStatus, match="403"):
            websocket(app, *refused)


def test_revoking_ends_an_open_websocket(app):
    run = BackMsg(rerun_script={"query_string": ""}).SerializeToString()
    with websocket(app, add_user(app.store.database, "temp", "annotator"), app.url) as connection:
        connection.send(run)
        assert connection.recv(60)
        revoke_user(app.store.database, "temp")
        connection.send(run)
        with pytest.raises(ConnectionClosed, match="1008"):
            while True:
                connection.recv(60)


def test_an_annotator_cannot_send_streamlits_own_commands(app):
    with websocket(app, app.tokens["ana"], app.url) as connection:
        connection.send(BackMsg(load_git_info=True).SerializeToString())
        connection.send(BackMsg(rerun_script={"query_string": ""}).SerializeToString())
        assert ForwardMsg.FromString(connection.recv(60)).WhichOneof("type") == "new_session"
    assert _is_for_owners(BackMsg(clear_cache=True).SerializeToString())


def test_schemathesis_finds_no_fault(app):
    result = routes_fuzz.fuzz(app.url, app.tokens["maria"], 8, 0, "--phases=examples,fuzzing")
    assert result.returncode == 0, result.stdout


def test_the_example_feeds_a_session_from_real_models(app):
    command = [sys.executable, "docs/examples/feed_digits.py", "--url", app.url]
    variables = {**os.environ, "CAMS_DB": str(app.store.path), "CAMS_TOKEN": app.tokens["maria"]}
    subprocess.run([*command, "--items=100", "--pause=0"], cwd=ROOT, env=variables, check=True)
    session = app.store.open("live-digits")
    assert session.status().rounds == 100
    assert session.media(session.item(session.ask().round)["image"]).startswith(b"\x89PNG")


def test_two_browsers_label_one_live_session_and_the_owner_settles(app, new_page):
    frame = make_frame(40).assign(label="secret-truth")
    header = read_stream(frame[:0], ["c0", "c1", "c2", "secret-truth"], live=True)
    session = app.store.create("pair", header, "hedge", 40, live=True, horizon=40)
    maria = open_as(new_page(), app, "maria", "/team?session=pair")
    maria.get_by_label("Guidelines").fill("Sarcasm is **c1**.")
    maria.get_by_role("button", name="Save").click()
    expect(maria.get_by_text("Saved.")).to_be_visible()
    session.set_team(second_share=1)

    ana = open_as(new_page(), app, "ana", "/?session=pair")
    expect(ana.get_by_text("Nothing to label right now")).to_be_visible()
    assert "token" not in ana.url + ana.evaluate("document.cookie")
    session.add(frame[:10])
    expect(ana.locator(".cams-text")).to_have_text("Item number 0.")
    expect(ana.get_by_text("Sarcasm is **c1**.")).to_be_visible()
    expect(ana.locator(".cams-item")).not_to_contain_text("secret-truth")
    expect(ana.get_by_text(re.compile("Autoplay|New session|Results"))).to_have_count(0)
    ben = open_as(new_page(), app, "ben", "/?session=pair")
    expect(ben.locator(".cams-text")).to_have_text("Item number 1.")

    press(ana, "1")
    expect(ana.locator(".cams-text")).to_have_text("Item number 2.")
    press(ben, "1")
    expect(ben.locator(".cams-text")).to_have_text("Item number 0.")
    press(ben, "2")
    maria.get_by_role("button", name="ben: c1").click()
    expect(maria.get_by_text("Round 1 is now c1")).to_be_visible()
    assert session.answers()["label"].tolist() == ["c1", "c0"]

    ben.goto(f"{app.url}/results?session=pair")
    expect(ben.get_by_text("Page not found")).to_be_visible()
    ben.close()
    maria.locator("[class*=st-key-ask-revoke-ana]").get_by_role("button").click()
    maria.get_by_role("button", name="Revoke for good").click()
    expect(maria.get_by_text("ana · annotator")).to_have_count(0)
    press(ana, "1")
    expect(ana.get_by_text("has been revoked")).to_be_visible()
    expect(ana.get_by_text("detail")).to_have_count(0)
    assert session.status().labels_used == 3


@pytest.mark.skipif(sys.platform != "linux", reason="It limits a running process.")
def test_on_a_full_disk_the_label_is_not_shown_as_saved(app, page):
    import resource

    session = app.store.create("full", read_stream(make_frame(9)), "hedge", 9)
    open_as(page, app, "ben", "/?session=full")
    expect(page.locator(".cams-text")).to_have_text("Item number 0.")
    pid, limit = app.server.process.pid, resource.RLIMIT_FSIZE
    usual = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (0, usual[1]))
    try:
        press(page, "1")
        expect(page.get_by_text(re.compile("Nothing was saved.*full"))).to_be_visible()
        expect(page.get_by_text("0 of 9 labels")).to_be_visible()
    finally:
        resource.prlimit(pid, limit, usual)
    press(page, "2")
    expect(page.get_by_text("1 of 9 labels")).to_be_visible()
    assert session.answers()["label"].tolist() == ["c1"]


def test_the_openapi_page_loads_nothing_from_elsewhere(app, page):
    elsewhere = []
    page.route(lambda url: not url.startswith(app.url), lambda route: elsewhere.append(route))
    open_as(page, app, "maria", "/api/docs?")
    expect(page.get_by_text("Add Items")).to_be_visible()
    assert not elsewhere


@pytest.fixture
def nginx(app, tmp_path):
    """The block in docs/access.md, with its ports and files moved."""
    if not (shutil.which("nginx") and shutil.which("openssl")):
        pytest.skip("nginx is not installed.")
    certify = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={PUBLIC_NAME}"
    files = ["-keyout", "labels.key", "-out", "labels.crt"]
    subprocess.run([*certify.split(), *files], cwd=tmp_path, check=True, capture_output=True)
    block = (ROOT / "docs/access.md").read_text().split("```nginx")[1].split("```")[0]
    for documented, here in {
        "listen 443": f"listen 127.0.0.1:{app.tls_port}",
        "8501": str(app.server.port),
        "labels.example.org": PUBLIC_NAME,
        "/etc/ssl": str(tmp_path),
    }.items():
        block = re.sub(rf"(?<!\d){re.escape(documented)}(?!\d)", here, block)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
    (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch} {block} }}")
    with subprocess.Popen(["nginx", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"]) as process:
        while process.poll() is None and not (tmp_path / "nginx.pid").exists():
            time.sleep(0.05)
        yield f"https://{PUBLIC_NAME}:{app.tls_port}"
        process.kill()


def test_a_guest_behind_the_documented_tls_proxy_gets_only_the_learn_page(app, nginx, new_page):
    page = new_page(ignore_https_errors=True)
    assert page.goto(nginx).status == 401
    page.goto(f"{nginx}/sessions?token={app.tokens['class']}")
    expect(page.get_by_text("Add a malicious expert").first).to_be_visible()
    expect(page.get_by_text("Page not found")).to_be_visible()
    cookie = next(each for each in page.context.cookies() if each["name"].startswith("cams_"))
    assert cookie["secure"] and cookie["httpOnly"]
