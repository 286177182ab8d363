import csv
import http.client
import io
import re
import sqlite3
from contextlib import closing

import pytest

from morava import NOTICE
from rigs.places import ROOT
from rigs.processes import json_lines, morava

PASSWORD = "correct horse battery"
READING = {"POST /api/images/{image}/marks", "DELETE /api/marks/{mark}", "PUT /api/studies/{study}/read"}


@pytest.fixture(scope="module")
def routes(console):
    """Each route with its area."""
    paths = console.stranger().get("openapi.json").json()["paths"]
    return {f"{verb.upper()} {path}": about["tags"][0] for path in paths for verb, about in paths[path].items()}


def status(api, route):
    """Of a call that names nothing that exists, and so changes nothing."""
    verb, path = route.split()
    return api.request(verb, re.sub(r"\{\w+\}", "0", path.removeprefix("/api/")), json={"no": "field"}).status_code


def test_the_manual_lists_every_route(routes):
    assert set(re.findall(r"`((?:GET|POST|PUT|DELETE) /api/[^`?]+)", (ROOT / "docs" / "console.md").read_text())) == {
        *routes,
        "GET /api/openapi.json",
    }


def test_nothing_but_signing_in_works_without_a_session(console, routes):
    assert [route for route in routes if status(console.stranger(), route) != 401] == ["POST /api/session"]
    assert console.stranger().get(console.url).text.count(NOTICE) == 1


@pytest.mark.parametrize("role", ["reader", "researcher", "operator"])
def test_a_role_reaches_its_own_areas_and_no_others(console, routes, role):
    areas = {
        "reader": {"Studies"},
        "researcher": {"Optimisation", "Vessels", "Tables", "Files"},
        "operator": {"Studies", "Accounts"},
    }
    barred = {"reader": {"DELETE /api/studies/{study}/patient"}, "operator": {*READING, "GET /api/training-set.zip"}}
    own = {route for route, area in routes.items() if area in areas[role]} - barred.get(role, set())
    api = console.signed_in(f"only-{role}", role)
    assert {route for route, area in routes.items() if area != "Session" and status(api, route) != 403} == own


def test_a_link_works_once_and_only_its_hash_is_kept(console, holders):
    replaced, token = console.token("once", "reader"), console.token("once")
    api = console.stranger()
    assert api.post("session", json={"link": replaced}).status_code == 400
    cookie = api.post("session", json={"link": token}).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie and "secure" not in cookie
    assert api.ask("GET", "session")["account"]["name"] == "once"
    assert "has been used" in console.stranger().post("session", json={"link": token}).json()["detail"]
    ((name, session),) = api.cookies.items()
    assert holders(token) + holders(session) == []
    assert console.stranger().post("session", json={"link": session}).status_code == 400
    assert console.stranger().get("session", headers={"Cookie": f"{name}={console.token('once')}"}).status_code == 401

    api.ask("DELETE", "session")
    assert console.stranger().get("session", headers={"Cookie": f"{name}={session}"}).status_code == 401


def test_links_and_sessions_expire(console, platform):
    api, token = console.signed_in("late", "reader"), console.token("late")
    with closing(sqlite3.connect(platform.data / "gateway" / "gateway.sqlite", timeout=60)) as store, store:
        store.execute("UPDATE tokens SET expires = expires - 24 * 3600 WHERE account = 'late'")
    assert api.get("session").status_code == 401
    assert api.post("session", json={"link": token}).status_code == 400


def test_a_password_signs_in_until_it_is_guessed_at(console, api, holders):
    other, own = console.signed_in("ana", "reader"), console.signed_in("ana")
    assert own.put("session/password", json={"password": "short"}).status_code == 400
    own.ask("PUT", "session/password", password=PASSWORD)
    assert other.get("session").status_code == 401 and holders(PASSWORD) == []
    assert own.put("session/password", json={"password": PASSWORD + "!"}).status_code == 400

    def sign_in(name, password):
        response = console.stranger().post("session", json={"name": name, "password": password})
        return response.json().get("detail", "in")

    assert sign_in(" Ana", PASSWORD) == "in"
    assert len({sign_in("typed-by-mistake", PASSWORD), *(sign_in("ana", "wrong") for _ in range(5))}) == 1
    assert "wait 5 minutes" in sign_in("ana", PASSWORD) and holders("typed-by-mistake") == []
    assert [event["actor"] for event in api.ask("GET", "audit?search=wrong-password")["events"]].count("ana") == 6


def test_a_change_of_roles_and_a_removal_hold_at_once(console, api):
    bo = console.signed_in("bo", "reader")
    api.ask("PUT", "accounts/bo", roles=["researcher"])
    assert (bo.post("worklist", json={}).status_code, bo.get("runs").status_code) == (403, 200)
    api.ask("DELETE", "accounts/bo")
    assert bo.get("runs").status_code == 401
    assert api.delete("accounts/admin").status_code == 400
    for name, roles in (("admin", ["reader"]), ("bo", ["king"]), ("bo", []), ("=cmd()", ["reader"])):
        assert api.put(f"accounts/{name}", json={"roles": roles}).status_code == 400


def test_the_command_line_keeps_accounts(console, platform):
    server = ("--server", platform.gateway)
    (made,) = json_lines("accounts", "add", "Đurđa", "--role", "reader", "--url", "https://pacs.example/", *server)
    address, token = made["link"].split("#/enter/")
    assert address == "https://pacs.example/"
    assert console.stranger().ask("POST", "session", link=token)["account"]["roles"] == ["reader"]
    assert "đurđa  reader" in morava("accounts", "list", *server).stdout
    morava("accounts", "remove", "đurđa", *server)
    assert "no account" in morava("accounts", "link", "đurđa", *server, expect=1).stderr
    actions = [event["action"] for event in json_lines("accounts", "audit", "đurđa", *server)]
    assert actions == ["remove-account", "sign-in", "link", "roles"]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "localhost:7688"}, 401),
        ({"Host": "console.example.org", "Origin": "https://console.example.org"}, 401),
        ({"Host": "OTHER.example.org:8443", "Sec-Fetch-Site": "same-origin"}, 401),
        ({"Host": "rebound.example.net"}, 421),
        ({"Host": "console.example.org.example.net"}, 421),
        ({"Host": "example.net@localhost"}, 421),
        ({"Host": "["}, 421),
        ({"Origin": "https://example.net"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_hosts_and_sites_are_refused(console, headers, expected):
    assert console.stranger().post("worklist", json={}, headers=headers).status_code == expected


def test_behind_a_tls_ingress_the_cookie_is_secure(console):
    headers = {"Host": "console.example.org", "Origin": "https://console.example.org"}
    response = console.stranger().post("session", json={"link": console.token("far", "reader")}, headers=headers)
    assert "Secure" in response.headers["set-cookie"] and response.headers["cache-control"] == "no-store"


def test_a_body_past_the_limit_is_refused_before_it_is_read(console, api):
    with closing(http.client.HTTPConnection(console.url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("POST", "/api/uploads", headers={"Content-Length": str(256 * 2**20 + 1)})
        response = connection.getresponse()
        assert response.status == 413 and b"256 MiB" in response.read()
    endless = api.post("worklist", content=iter([b" " * 2**19] * 3), headers={"Content-Type": "application/json"})
    assert endless.status_code == 413


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("POST worklist", b"{"),
        ("POST worklist", b"[" * 100_000),
        ("POST worklist", b'{"offset": 99999999999}'),
        ("POST worklist", b'{"search": "\\ud800"}'),
        ("POST worklist", b'{"search": "a b c d e f g h i j k"}'),
        ("POST session", b'{"name": "\\ud800"}'),
        ("GET images/-1", b""),
        ("GET audit?before=-1", b""),
        ("POST images/1/marks", b'{"x": NaN}'),
        ("POST uploads?row_mm=nan", b"x"),
        ("POST runs", b'{"problem": "evaluations = "}'),
        ("POST runs", b'{"problem": "start = 2024-01-01"}'),
        ("POST runs", b'{"problem": {"objective": "sphere", "algorithm": "magic"}}'),
        ("POST tables/describe", b'{"table": "../models"}'),
        ("POST tables/describe", b'{"table": "%024d-%064d-1", "reading": {"colour": 1}}' % (0, 0)),
        ("GET tables/reports/name", b""),
        ("POST files?renews=models", b"x"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_gets_one_sentence(api, route, body):
    response = api.request(*route.split(), content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 400 and isinstance(response.json()["detail"], str)


def test_the_audit_log_pages_and_is_exported(api):
    first, second, *_ = api.ask("GET", "audit")["events"]
    assert api.ask("GET", f"audit?before={first['number']}")["events"][0] == second
    rows = csv.DictReader(io.StringIO(api.get("audit.csv").content.decode("utf-8-sig")))
    events = {int(row["number"]): (row["actor"], row["action"], row["subject"]) for row in rows}
    assert events[first["number"]] == (first["actor"], first["action"], first["subject"])
    assert ("admin", "export", "audit log") in [event for number, event in events.items() if number > first["number"]]
