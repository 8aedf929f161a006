"""Serves the page on loopback, to whoever has its key, from a thread of its own."""

import asyncio
import json
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import uvicorn
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

STATIC = Path(__file__).with_name("static")
LOOPBACK = "127.0.0.1"
FRAME_S = 1 / 33
MAX_MESSAGE_BYTES = 1024
CLOSING_S = 1
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Visit(Protocol):
    """One open page."""

    def frame(self) -> dict[str, Any]: ...

    def obey(self, command: str, value: Any) -> None: ...


Visits: TypeAlias = Callable[[], AbstractContextManager[Visit]]


@contextmanager
def serving(visit: Visits) -> Iterator[str]:
    """The page's address, with a free port and a new key."""
    key = secrets.token_urlsafe(16)
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            _guarded(_application(visit, key), key),
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            lifespan="off",
            proxy_headers=False,
            log_config=None,
            log_level="error",
            timeout_graceful_shutdown=CLOSING_S,
        )
        config.load()  # Its imports would otherwise compete with a control loop.
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{port}/?key={key}"
        finally:
            server.should_exit = True
            thread.join()


def _application(visit: Visits, key: str) -> Starlette:
    page = (STATIC / "index.html").read_text(encoding="utf-8").replace("{key}", key)

    async def index(request: Request) -> HTMLResponse:
        return HTMLResponse(page, headers=HEADERS)

    async def frames(link: WebSocket) -> None:
        """A page asks for each frame, so nothing piles up for one that has stalled."""
        await link.accept()
        due = 0.0
        with visit() as visitor, suppress(WebSocketDisconnect):
            while (message := await link.receive())["type"] == "websocket.receive":
                match _parsed(message.get("text")):
                    case ["next", _]:
                        await asyncio.sleep(due - time.monotonic())
                        due = max(due + FRAME_S, time.monotonic() + FRAME_S / 2)
                        await link.send_text(to_json(visitor.frame(), inf_nan_mode="null").decode())
                    case [str(command), value]:
                        visitor.obey(command, value)

    files = Mount("/static", StaticFiles(directory=STATIC))
    return Starlette(routes=[Route("/", index), WebSocketRoute("/frames", frames), files])


def _parsed(text: str | None) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text or "", parse_int=float)
    return None


def _guarded(application: ASGIApp, key: str) -> ASGIApp:
    """Any site that the user visits can reach loopback, even under a host name of its own."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        request, is_socket = HTTPConnection(scope), scope["type"] == "websocket"
        host = request.headers.get("host", "")
        own_origin = f"http://{host}"
        if (
            host.rpartition(":")[0] in (LOOPBACK, "localhost")
            and request.headers.get("origin", None if is_socket else own_origin) == own_origin
            and secrets.compare_digest(request.query_params.get("key", "").encode(), key.encode())
        ):
            await application(scope, receive, send)
        elif is_socket:
            await WebSocket(scope, receive, send).close()  # Before the handshake, this is a 403.
        else:
            refusal = "Open the whole address that rlrobot printed, with its key."
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    return guard
