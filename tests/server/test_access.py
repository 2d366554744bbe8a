"""Users, tokens, and the guard's rules. test_served.py holds them to a real server."""

import json

import pytest

from cams_core.server.access.people import add_user
from cams_core.server.access.site import Site

LIST = "/api/sessions"
WIDE = Site("0.0.0.0")
PROXIED = Site("127.0.0.1", "https://labels.example")


def test_a_token_works_until_revoked_and_the_app_then_stays_locked(cams, client_for, store):
    assert client_for().get(LIST).status_code == 200
    added = json.loads(cams("users", "add", "ana", "--json").output)
    assert added["link"] == f"http://127.0.0.1:8501/?token={added['token']}"
    assert not any(added["token"].encode() in f.read_bytes() for f in store.path.parent.iterdir())
    tokens = (added["token"], added["token"][:-1], None)
    assert [client_for(token).get(LIST).status_code for token in tokens] == [200, 401, 401]

    assert "Nobody can open" in cams("users", "revoke", "ana").output
    assert [client_for(token).get(LIST).status_code for token in tokens] == [401, 401, 401]
    assert json.loads(cams("users", "list", "--json").output)[0]["revoked"]
    renewed = json.loads(cams("users", "add", "ana", "--json").output)["token"]
    assert [client_for(t).get(LIST).status_code for t in (added["token"], renewed)] == [401, 200]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "ANA"], "already"),
        (["add", "local"], "no login"),
        (["add", "a\nb"], "one line"),
        (["add", "ben", "--url", "https://example.org/cams"], "no path"),
        (["revoke", "ben"], "The users are: ana"),
    ],
)
def test_users_explains_a_refusal(cams, words, cause):
    assert "You now need a link too" in cams("users", "add", "ana").output
    result = cams("users", *words)
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_a_link_becomes_a_cookie_and_leaves_the_address(client_for, store):
    client = client_for()
    assert client.get("/?token=wrong").status_code == 401
    token = add_user(store.database, "ana", "annotator")
    reply = client.get(f"http://127.0.0.1:8501//elsewhere.example/x?session=a+b&token={token}")
    assert (reply.status_code, reply.headers["location"]) == (
        303,
        "/elsewhere.example/x?session=a+b",
    )
    assert {"HttpOnly", "SameSite=lax"} <= set(reply.headers["set-cookie"].split("; "))
    assert client.get(LIST).status_code == 200


@pytest.mark.parametrize(
    ("site", "address"), [(WIDE, "127.0.0.1"), (PROXIED, "127.0.0.1"), (Site(), "192.0.2.1")]
)
def test_only_this_machine_on_loopback_gets_in_with_no_user(client_for, site, address):
    assert client_for(None, site, address).get(LIST).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8501", "Origin": "http://localhost:8501"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example:8501", "Origin": "http://other.example:8501"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:8502"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_another_site_cannot_drive_the_routes(client_for, headers, status):
    reply = client_for().get(LIST, headers=headers)
    assert (reply.status_code, reply.headers["x-frame-options"]) == (status, "SAMEORIGIN")


def test_a_link_from_a_mail_opens(client_for, store):
    token = add_user(store.database, "ana", "annotator")
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client_for().get(f"/?token={token}", headers=headers).status_code == 303


@pytest.mark.parametrize(
    ("site", "host", "answers"),
    [
        (Site(), "[::1]:8501", True),
        (Site(), "LOCALHOST", True),
        (Site(), "192.0.2.1", False),
        (Site(), "127.0.0.1.example", False),
        (Site(), "localhost:1@other.example", False),
        (Site(), "", False),
        (WIDE, "192.0.2.1:8501", True),
        (WIDE, "other.example", False),
        (PROXIED, "labels.example", True),
        (PROXIED, "x.labels.example", False),
    ],
)
def test_the_names_that_a_site_answers_to(site, host, answers):
    assert site.answers_to(host) == answers
