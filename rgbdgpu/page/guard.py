"""Keep other web pages out. Any of them can make the user's browser send requests to a local port."""

from flask import Flask, Response, abort, request

_MOST_REQUEST_BYTES = 200_000
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def guard(app: Flask) -> None:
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
