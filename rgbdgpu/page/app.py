"""The page's HTTP server: what the browser may ask for, on loopback, and from this page alone."""

import os
import socket
import sys
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.floor_plan import MAX_PICTURE_BYTES
from rgbdgpu.page.drawing import BadShape, Drawing
from rgbdgpu.page.monitoring import add_monitoring
from rgbdgpu.page.site_file import Conflict
from rgbdgpu.page.state import PageState

_HEIGHTS_M = (0.5, 2.5)
_MOST_REQUEST_BYTES = 200_000
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_LOOPBACK = "127.0.0.1"


def make_app(state: PageState, is_live: bool) -> Flask:
    app, launch = Flask(__name__), uuid4().hex  # A tab may outlive the command, and meet the next one on this port.
    _guard(app)
    if is_live:
        add_monitoring(app, state)

    @app.get("/")
    def index() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/setup")
    def setup() -> dict[str, Any]:
        return state.setup() | {"launch": launch, "is_live": is_live, "most_picture_bytes": MAX_PICTURE_BYTES}

    @app.get("/api/state")
    def current() -> dict[str, Any]:
        return state.current() | {"launch": launch}

    @app.get("/api/plan")
    def plan() -> dict[str, Any]:
        height_m = request.args.get("height_m", 0.0, float)
        if not _HEIGHTS_M[0] <= height_m <= _HEIGHTS_M[1]:
            raise UserError(f"give height_m, from {_HEIGHTS_M[0]} to {_HEIGHTS_M[1]}")
        return state.floor.plan(height_m)

    @app.get("/api/<any(depth, floor):name>.jpg")
    def picture(name: str) -> Response:
        jpeg = state.picture(name)
        return Response(jpeg, 200 if jpeg else 204, mimetype="image/jpeg")

    @app.get("/api/site")
    def site() -> dict[str, Any]:
        return state.file.drawing(state.file.refresh())

    @app.put("/api/site")
    def save() -> dict[str, Any]:
        refuse_old_tab()
        saved = state.file.save(Drawing.parse(request.get_json(), "the drawing"))
        return state.file.drawing(saved) | {"restarts": state.file.is_outdated}

    @app.put("/api/floor-plan")
    def load_floor_plan() -> dict[str, Any]:
        request.max_content_length = MAX_PICTURE_BYTES
        return state.file.plans.load(request.args.get("name", "plan"), request.get_data())

    @app.get("/api/floor-plan/<key>")
    def floor_plan(key: str) -> Response:
        return Response(state.file.plans.jpeg(key), mimetype="image/jpeg")

    @app.put("/api/measured")
    def take_measured() -> dict[str, Any]:
        refuse_old_tab()
        state.file.take_measured()
        return {}

    def refuse_old_tab() -> None:
        if request.args.get("launch", launch) != launch or state.file.is_outdated:
            abort(410, "this was drawn before the command was started again; reload the page")

    @app.errorhandler(UserError)
    def refused(error: UserError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409 if isinstance(error, Conflict) else 422

    @app.errorhandler(BadShape)
    def misdrawn(error: BadShape) -> tuple[dict[str, Any], int]:
        return {"error": str(error), "shape": error.index}, 422

    @app.errorhandler(OSError)
    def failed(error: OSError) -> tuple[dict[str, str], int]:
        return {"error": f"{error.filename}: {error.strerror}"}, 507

    @app.errorhandler(HTTPException)
    def misused(error: HTTPException) -> tuple[dict[str, str | None], int]:
        return {"error": error.description}, error.code or 400

    return app


def _guard(app: Flask) -> None:
    """Keep other web pages out. Any of them can make the user's browser send requests to a local port."""
    # A name that a stranger points at 127.0.0.1 would be its own origin. Any port will do, for tunnels.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=_MOST_REQUEST_BYTES)
    app.before_request(_refuse_strangers)
    app.after_request(_seal)


def _refuse_strangers() -> None:
    headers, own = request.headers, f"http://{request.host}"
    follows_link = (request.method, request.path, headers.get("Sec-Fetch-Dest")) == ("GET", "/", "document")
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") or headers.get("Origin", own) != own
    if foreign and not follows_link:
        abort(403, "other web pages may not use this one")


def _seal(response: Response) -> Response:
    response.headers.update(
        {
            "Cache-Control": "no-store",
            "Content-Security-Policy": _POLICY,
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
    )
    return response


class _Handler(WSGIRequestHandler):
    timeout = 20

    def log(self, *_: Any) -> None:
        """A browser asks many times a second."""


class HttpServer(ThreadedWSGIServer):
    def __init__(self, app: Flask, port: int, chore: Callable[[], object]) -> None:
        """`chore` is done now and then, also while nobody asks for anything."""
        # Werkzeug ends the process if it fails to bind a port itself.
        with _bound(port) as bound:
            super().__init__(_LOOPBACK, 0, app, _Handler, fd=bound.fileno())
        self.url, self._chore = f"http://{_LOOPBACK}:{self.server_address[1]}/", chore

    def service_actions(self) -> None:
        self._chore()


def _bound(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        print(f"page: port {port} cannot be used ({os.strerror(error.errno or 0)}); taking a free one", file=sys.stderr)
        return socket.create_server((_LOOPBACK, 0))
