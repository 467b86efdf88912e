import os
import re
import stat
import subprocess
from pathlib import Path

import pytest

from tensorfill.core import local
from tests.support.programs import require, wait_for
from tests.support.servers import TENSORFILL, Server, planted


@pytest.fixture
def stranger(server):
    with server.client(None) as client:
        yield client


@pytest.fixture
def browser(server, stranger):
    stranger.get(server.dashboard_link)
    return stranger


def test_every_route_but_the_open_ones_needs_the_token(stranger):
    paths = stranger.get("/openapi.json").json()["paths"]
    for path in [*paths.keys() - {"/healthz", "/readyz"}, "/"]:
        for method in paths.get(path, ["get"]):
            response = stranger.request(method, path)
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer"), path


def test_the_reference_works_offline_with_no_token(stranger):
    page = stranger.get("/docs").text
    assert "//" not in " ".join(assets := re.findall(r'(?:src|href)="(.*?)"', page))
    assert {stranger.get(asset).status_code for asset in assets} == {200}


@pytest.mark.parametrize("header", [b"Bearer wrong", b"Bearer", b"Basic abc", b"Bearer \xff"])
def test_a_wrong_token_is_refused(stranger, header):
    assert stranger.get("/v1/jobs", headers={b"Authorization": header}).status_code == 401


def test_the_printed_curl_line_works_as_it_is(server):
    require("curl")
    line = re.search(r"curl .*", server.log)[0]
    assert '"total"' in subprocess.check_output(line, shell=True, text=True, stderr=subprocess.DEVNULL)


def test_the_printed_link_swaps_the_token_for_a_cookie(server, stranger):
    response = stranger.get(server.dashboard_link + "&page=2")
    assert (response.status_code, response.headers["Location"]) == (303, "/?page=2")
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite" in cookie
    assert server.token not in cookie
    assert stranger.get("/v1/jobs").status_code == 200


@pytest.mark.parametrize("path", ["//elsewhere.example", "/%5Celsewhere.example", "/%09/elsewhere.example"])
def test_signing_in_never_redirects_to_another_site(server, stranger, path):
    location = stranger.get(f"{server.url}{path}?token={server.token}").headers["Location"]
    assert re.match(r"/[\w%]", location)


def test_a_browser_without_the_cookie_is_asked_for_the_token(stranger):
    for url in ["/", "/?token=wrong"]:
        response = stranger.get(url, headers={"Accept": "text/html"})
        assert response.status_code == 401
        assert '<input name="token"' in response.text
    assert not stranger.cookies


def test_the_api_takes_no_token_in_the_url(server, stranger):
    assert stranger.get("/v1/jobs", params={"token": server.token}).status_code == 401


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "https://elsewhere.example", "null", None])
def test_the_cookie_changes_nothing_from_another_origin(browser, origin):
    headers = {"Origin": origin} if origin else {}
    assert browser.post("/v1/jobs", json=planted(), headers=headers).status_code == 403


def test_the_cookie_works_from_the_dashboard(server, browser):
    assert browser.post("/v1/jobs", json=planted(), headers={"Origin": server.url}).status_code == 202


def test_the_token_is_in_no_log(server, browser):
    assert "Dashboard:" in server.log
    assert server.token not in server.log


def test_a_terminal_and_the_token_command_show_the_link(tmp_path):
    screen, terminal = os.openpty()
    server = Server(tmp_path)
    server.log_path = Path(os.ttyname(terminal))
    with server, open(screen) as lines:
        assert server.dashboard_link in next(line for line in lines if "Dashboard:" in line)
        shown = subprocess.check_output([*TENSORFILL, "token", "--link"], env=server.env, text=True)
        assert shown.strip() == server.dashboard_link
    os.close(terminal)


def test_the_token_does_not_go_to_whoever_has_a_killed_servers_port(tmp_path, monkeypatch):
    with Server(tmp_path) as server:
        monkeypatch.setenv("TENSORFILL_DATA_DIR", str(server.data_dir))
        assert local.find_token(server.url) == server.token
    wait_for(lambda: local.find_token(server.url) is None, seconds=10)
    assert local.server_url() != server.url


def test_only_the_owner_can_read_the_data(server):
    for name in ["token", "tensorfill.db", "files", "scratch"]:
        assert stat.S_IMODE((server.data_dir / name).stat().st_mode) & 0o077 == 0, name


def test_a_local_client_finds_the_token_for_this_server_only(server, monkeypatch):
    monkeypatch.setenv("TENSORFILL_DATA_DIR", str(server.data_dir))
    assert local.server_url() == server.url
    assert local.find_token(server.url) == server.token
    assert local.find_token("https://elsewhere.example") is None
