"""A real mosquitto on loopback, and a subscriber whose session outlives it."""

import getpass
import json
import os
import shutil
import socket
import subprocess
from threading import Event

import paho.mqtt.client as paho

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    def __init__(self, folder):
        self.folder, self.port, self.events = folder, free_port(), []
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def __enter__(self):
        subscribed, client = Event(), paho.Client(paho.CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        client.on_connect = lambda *_: client.subscribe("#", 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, got: self.events.append((got.topic, json.loads(got.payload)))
        client.reconnect_delay_set(0.1, 0.1)
        self.start()
        client.connect_async("127.0.0.1", self.port)
        client.loop_start()
        self._client = client
        assert subscribed.wait(60)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
        self.kill()

    def start(self, *more):
        """`more` are lines for another listener."""
        lines = [f"user {getpass.getuser()}", "per_listener_settings true", "max_queued_messages 0"]
        lines += ["persistence true", f"persistence_location {self.folder}/", "autosave_on_changes true"]
        lines += ["autosave_interval 1", f"listener {self.port} 127.0.0.1", "allow_anonymous true", *more]
        (config := self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.process = subprocess.Popen([MOSQUITTO, "-c", config], stderr=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def unique(self, kind):
        """Without repeats."""
        return list({event["id"]: event for topic, event in list(self.events) if topic.endswith(f"/{kind}")}.values())

    def states(self):
        return [event["state"] for event in self.unique("health")]
