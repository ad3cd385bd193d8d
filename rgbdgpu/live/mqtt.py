"""Send events to an MQTT broker, at least once. Every call of paho-mqtt is here, off the thread that tracks."""

import hashlib
import json
import math
import re
import socket
import sqlite3
import ssl
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self
from urllib.parse import urlsplit

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small
from rgbdgpu.live.events import event
from rgbdgpu.live.outbox import Event, Outbox
from rgbdgpu.live.settings import MqttSettings

OUTBOX_FILE = "unsent-events.sqlite"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S, _RETRY_S = 20, (1, 10)
_IN_FLIGHT = 100
_SAVE_S, _CLOSING_S = 2.0, 3.0
_MOST_PASSWORD_BYTES = 65_535


class Publisher:
    """Its thread does one chore after another, and it alone touches the outbox."""

    def __init__(self, settings: MqttSettings, out: Path, say: Callable[[str], None]) -> None:
        self._address, self._say = _address(settings), say
        self.topic = settings.topic or re.sub("[#+]", "_", f"rgbdgpu/{socket.gethostname()}/{out.resolve().name}")
        self._client, self._outbox = _client(settings, out), Outbox(out / OUTBOX_FILE, settings.max_waiting)
        self._chores, self._thread = SimpleQueue[Callable[[], object]](), Thread(target=self._work, daemon=True)
        self._in_flight: dict[int, Event] = {}
        self._health: Event | None = None
        self._trouble: str | None = None
        self._is_connected = self._is_health_sent = self._has_overflowed = False
        self._closes_s = math.inf

    def __enter__(self) -> Self:
        client, later = self._client, self._later
        client.on_pre_connect = lambda *_: client.will_set(*self._message(_idle("offline", None, None)))
        client.on_connect = lambda _client, _data, _flags, code, _: later(self._connected, code)
        client.on_connect_fail = lambda *_: later(self._failed, f"it cannot be reached ({sys.exc_info()[1]})")
        client.on_disconnect = lambda *_: later(self._disconnected)
        client.on_publish = lambda _client, _data, number, *_: later(self._acknowledged, number)
        self.publish([_idle("starting", datetime.now().astimezone(), None)])
        client.connect_async(*self._address, _KEEPALIVE_S)
        client.loop_start()
        self._thread.start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        trouble = str(error) if isinstance(error, Exception) else None
        self.publish([_idle("stopped", datetime.now().astimezone(), trouble)])
        self._later(setattr, self, "_closes_s", time.monotonic() + _CLOSING_S)
        self._thread.join()
        if waiting := len(self._outbox) - self._outbox.unsaved:
            self._say(f"mqtt: {waiting} events wait in {OUTBOX_FILE} for the next start")
        if self._outbox.unsaved:
            self._say(f"mqtt: {self._outbox.unsaved} events could be neither sent nor saved to {OUTBOX_FILE}")
        if self._outbox.left_out:
            self._say(f"mqtt: {self._outbox.left_out} events were left out, because too many were waiting")

    def publish(self, events: Iterable[Event]) -> None:
        """It returns at once."""
        for own in events:
            self._later(self._add, own)

    def _later(self, chore: Callable[..., object], *arguments: object) -> None:
        self._chores.put(partial(chore, *arguments))

    def _work(self) -> None:
        saved_s = time.monotonic()
        while not self._is_done:
            with suppress(Empty):
                self._chores.get(timeout=0.25)()
            if self._is_connected and self._chores.empty():
                flying = set(self._in_flight.values())
                for own in islice((own for own in self._outbox if own not in flying), _IN_FLIGHT - len(flying)):
                    self._in_flight[self._client.publish(*self._message(own)).mid] = own
                    self._is_health_sent |= own is self._health
            if time.monotonic() > saved_s + _SAVE_S:
                saved_s = time.monotonic()
                self._save()
        self._save()
        if self._is_connected and not self._outbox:  # Otherwise the broker must tell the last will.
            self._client.disconnect()
            self._client.loop_stop()
        else:
            Thread(target=self._abandon, daemon=True).start()

    def _abandon(self) -> None:
        """This may wait for a broker that does not answer."""
        with suppress(OSError, AttributeError):
            self._client.socket().shutdown(socket.SHUT_RDWR)
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def _is_done(self) -> bool:
        is_closing = self._closes_s < math.inf
        return is_closing and (not self._outbox or bool(self._trouble) or time.monotonic() > self._closes_s)

    def _add(self, own: Event) -> None:
        if own.kind == "health":
            self._health, self._is_health_sent = own, False
        self._outbox.add(own)
        if self._outbox.left_out and not self._has_overflowed:
            self._has_overflowed = True
            self._say("mqtt: more events wait than mqtt.max_waiting allows, so the oldest are being left out")

    def _acknowledged(self, number: int) -> None:
        if own := self._in_flight.pop(number, None):
            self._outbox.remove(own)

    def _connected(self, code: Any) -> None:
        if code.is_failure:
            self._failed(f"it refuses this client ({code}); check mqtt.username and mqtt.password_file")
            return
        self._say(f"mqtt: sending to {self._address[0]}, under {self.topic}/")
        self._is_connected, self._trouble = True, None
        if self._health and self._is_health_sent:  # The last will may have taken its place, so it is news again.
            facts = json.loads(self._health.payload)
            del facts["id"]
            self._add(event("health", None, facts))

    def _disconnected(self) -> None:
        if self._is_connected or not self._trouble:
            self._failed("the connection was closed; if that goes on, check the port, and mqtt:// or mqtts://")

    def _failed(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._say(f"mqtt: events wait for the broker {self._address[0]}: {trouble}")
        self._is_connected, self._trouble = False, trouble

    def _save(self) -> None:
        with suppress(sqlite3.Error):  # On a full disk they are still sent, and tracking tells of the disk.
            self._outbox.save()

    def _message(self, own: Event) -> tuple[str, str, int, bool]:
        """The topic, the payload, the QoS, and whether the broker retains it."""
        return f"{self.topic}/{own.kind}", own.payload, 1, own.kind == "health"


def _idle(state: str, at: datetime | None, trouble: str | None) -> Event:
    return event("health", at, {"state": state, "trouble": trouble, "cameras": {}})


def _address(settings: MqttSettings) -> tuple[str, int]:
    """No message repeats the address, which may hold a password by mistake."""
    with suppress(ValueError):
        url = urlsplit(settings.broker or "")
        if "@" in url.netloc:
            raise UserError("mqtt.broker must hold no name or password; give mqtt.username and mqtt.password_file")
        if url.scheme in _PORTS and url.hostname and url.hostname.encode("idna") and url.path in ("", "/"):
            return url.hostname, url.port or _PORTS[url.scheme]
    raise UserError("give mqtt.broker as mqtt://HOST[:PORT], or as mqtts://HOST[:PORT] for TLS")


def _client(settings: MqttSettings, out: Path) -> Any:
    try:
        paho = import_module("paho.mqtt.client")
    except ImportError:
        raise UserError("mqtt.broker needs the extra mqtt; install it with: pip install paho-mqtt") from None
    # The same after a restart, so that the broker ends the old connection, and tells its last will, before the new.
    name = hashlib.sha256(f"{socket.gethostname()} {out.resolve()}".encode()).hexdigest()
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"rgbdgpu{name[:16]}")
    client.max_inflight_messages_set(_IN_FLIGHT)
    client.reconnect_delay_set(*_RETRY_S)
    if settings.username:
        file = settings.password_file
        client.username_pw_set(settings.username, file and read_small(file, _MOST_PASSWORD_BYTES).rstrip(b"\r\n"))
    if urlsplit(settings.broker or "").scheme == "mqtts":
        client.tls_set_context(_tls(settings))
    elif settings.ca_file or settings.cert_file:
        raise UserError("a certificate is used only with TLS; begin mqtt.broker with mqtts://")
    return client


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (settings.ca_file, settings.cert_file, settings.key_file) if file)
        raise UserError(f"{files}: cannot be read as PEM without a passphrase ({error.strerror})") from None
    return context
