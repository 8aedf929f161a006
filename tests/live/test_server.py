"""Who may reach the page."""

import socket
import subprocess
import sys
from contextlib import closing, nullcontext
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest

from rlrobot.live.server import serving
from tests.live.conftest import Viewer

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def address():
    visitor = SimpleNamespace(frame=lambda: {"hello": 1}, obey=lambda *_: None)
    with serving(lambda: nullcontext(visitor)) as address:
        yield urlsplit(address)


def status(address, path, **headers):
    with closing(HTTPConnection(address.netloc, timeout=10)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def test_it_listens_on_loopback_alone(address):
    listening = [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]
    ours = [(each.family, each.laddr.ip) for each in listening if each.laddr.port == address.port]
    assert set(ours) == {(socket.AF_INET, "127.0.0.1")}


@pytest.mark.parametrize("path", ["/", "/static/page.js"])
def test_a_request_needs_the_key_and_the_host(address, path):
    assert status(address, f"{path}?{address.query}") == 200
    assert status(address, f"{path}?{address.query}", Host="localhost:8000") == 200  # A tunnel.
    for query in ("", "?key=", "?key=%C3%A9", f"?{address.query}x"):
        assert status(address, path + query) == 403
    assert status(address, f"{path}?{address.query}", Host=f"other.test:{address.port}") == 403


def test_a_socket_also_needs_the_origin(address):
    path, origin = f"/frames?{address.query}", f"http://{address.netloc}"
    other = f"other.test:{address.port}"
    assert status(address, path, **UPGRADE, Origin=origin) == 101
    assert status(address, "/frames", **UPGRADE, Origin=origin) == 403
    assert status(address, path, **UPGRADE) == 403
    assert status(address, path, **UPGRADE, Origin="http://127.0.0.1:1") == 403
    assert status(address, path, **UPGRADE, Origin=f"http://{other}", Host=other) == 403


def test_nonsense_is_ignored(address):
    viewer = Viewer(address.geturl())
    for message in ("", "{", "[]", "[" * 1000, '["next"]', b"\xff"):
        viewer.link.send(message)
    assert viewer.frames() == {"hello": 1}
    viewer.link.close()


def test_nothing_of_it_is_imported_without_live():
    code = "import rlrobot, sys; rlrobot.deploy('lqr', 'sim', seconds=0.1); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rlrobot.live", "starlette", "uvicorn"} & set(modules)
