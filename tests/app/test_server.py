"""Who gets in, and how the server starts and ends."""

import http.client
import socket
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from shallownet import InputError
from shallownet.app import typed
from shallownet.app.guard import MAX_UPLOAD_BYTES, TokenGuard
from tests.app.conftest import running
from tests.typed_numbers import CASES

pytestmark = pytest.mark.xdist_group("app")
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def ask(link, path, headers=(), method="GET"):
    connection = http.client.HTTPConnection(urlsplit(link).netloc, timeout=120)
    connection.request(method, path, headers=dict(headers))
    response = connection.getresponse()
    connection.close()
    return response


def cookie_of(link):
    response = ask(link, f"/static/app.css?{urlsplit(link).query}")
    return {"Cookie": response.headers["set-cookie"].partition(";")[0]}


@pytest.mark.parametrize(
    ("path", "extra", "success"),
    [("/static/app.css", {}, 200), ("/playground", {}, 200), (SOCKET, UPGRADE, 101)],
)
def test_token_host_and_origin_are_all_needed(link, path, extra, success):
    address = urlsplit(link)
    known = extra | cookie_of(link)
    assert address.hostname == "127.0.0.1"
    assert ask(link, path, known | {"Origin": f"http://{address.netloc}"}).status == success
    for headers in [
        extra,
        known | {"Cookie": known["Cookie"][:-1]},
        known | {"Host": f"rebound.example:{address.port}"},
        known | {"Origin": "http://127.0.0.1:1"},
        known | {"Origin": "null"},
    ]:
        assert ask(link, path, headers).status == 403


def test_a_large_upload_is_refused_before_it_is_sent(link):
    size = {"Content-Length": str(2 * MAX_UPLOAD_BYTES)}
    assert ask(link, "/", cookie_of(link) | size, "POST").status == 413
    assert ask(link, "/", cookie_of(link) | {"Transfer-Encoding": "chunked"}, "POST").status == 411
    assert ask(link, "/static/../guard.py", cookie_of(link)).status == 404


def test_the_browsers_ticket_works_once():
    guard = TokenGuard(PlainTextResponse("in"), 8642, "token", "ticket")
    first, second = (TestClient(guard, "http://127.0.0.1:8642") for _ in range(2))
    assert first.get("/?token=ticket").text == first.get("/").text == "in"
    assert second.get("/?token=ticket").status_code == second.get("/?token=é").status_code == 403


def test_a_port_in_use_gives_way_and_nothing_is_left_behind(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with running(tmp_path, "--port", str(port)) as process:
            assert urlsplit(process.link).port != port
            assert ask(process.link, "/static/app.css", cookie_of(process.link)).status == 200
    assert process.returncode == 0
    files = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"stderr.txt", "work.json"}
    assert f"Port {port} is in use" in (tmp_path / "stderr.txt").read_text()


@pytest.mark.parametrize(("text", "value"), CASES.items())
def test_typed_numbers(text, value):
    if value is None:
        with pytest.raises(InputError):
            typed.number(text)
    else:
        assert typed.number(text) == value


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_reads_back_with_either_mark(value):
    assert typed.number(repr(value)) == typed.number(repr(value).replace(".", ","), ",") == value
