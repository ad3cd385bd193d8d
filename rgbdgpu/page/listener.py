"""The page's socket, on loopback."""

import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from flask import Flask
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler

_LOOPBACK = "127.0.0.1"


class _Handler(WSGIRequestHandler):
    timeout = 20

    def log(self, *_: Any) -> None:
        """A browser asks many times a second."""


class Listener(ThreadedWSGIServer):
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
