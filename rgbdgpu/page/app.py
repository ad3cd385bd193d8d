"""What the browser may ask for."""

from typing import Any
from uuid import uuid4

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from rgbdgpu.errors import UserError
from rgbdgpu.page.board import Board
from rgbdgpu.page.drawing import BadShape, Drawing, shapes_of
from rgbdgpu.page.guard import guard
from rgbdgpu.page.site_file import Conflict, Saved

_HEIGHTS_M = (0.5, 2.5)


def make_app(board: Board) -> Flask:
    app, launch = Flask(__name__), uuid4().hex  # A tab may outlive the command, and meet the next one on this port.
    guard(app)

    @app.get("/")
    def index() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/setup")
    def setup() -> dict[str, Any]:
        return board.setup() | {"launch": launch}

    @app.get("/api/state")
    def state() -> dict[str, Any]:
        return board.state() | {"launch": launch}

    @app.get("/api/plan")
    def plan() -> dict[str, Any]:
        height_m = request.args.get("height_m", 0.0, float)
        if not _HEIGHTS_M[0] <= height_m <= _HEIGHTS_M[1]:
            raise UserError(f"give height_m, from {_HEIGHTS_M[0]} to {_HEIGHTS_M[1]}")
        return board.room.plan(height_m)

    @app.get("/api/<any(depth, floor):name>.jpg")
    def picture(name: str) -> Response:
        jpeg = board.picture(name)
        return Response(jpeg, 200 if jpeg else 204, mimetype="image/jpeg")

    @app.get("/api/site")
    def site() -> dict[str, Any]:
        return _drawing(board.file.refresh())

    @app.put("/api/site")
    def save() -> dict[str, Any]:
        if request.args.get("launch", launch) != launch:
            abort(410, "this was drawn before the command was started again; reload the page")
        return _drawing(board.file.save(Drawing.parse(request.get_json(), "the drawing")))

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


def _drawing(saved: Saved) -> dict[str, Any]:
    return {"shapes": [shape.model_dump() for shape in shapes_of(saved.site)], "version": saved.version}
