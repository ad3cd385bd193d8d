"""Events, against a real broker."""

import json
import signal
import subprocess

import pytest

from rgbdgpu import load_settings
from rgbdgpu.live.mqtt import Publisher
from rgbdgpu.live.outbox import Event
from tests.live.broker import free_port
from tests.live.helpers import QUICK, wait_for


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    monkeypatch.setattr("rgbdgpu.live.mqtt._RETRY_S", (0.1, 0.1))

    def make(url, *overrides):
        made = Publisher(load_settings(f"mqtt.broker={url}", *overrides).mqtt, tmp_path, (said := []).append)
        made.has_said = lambda text: any(text in line for line in said)
        return made

    return make


def numbered(numbers, kind="crossings"):
    return [Event(f"{kind}{number}", kind, json.dumps({"id": number})) for number in numbers]


def ids(broker, kind="crossings"):
    return [event["id"] for event in broker.unique(kind)]


def test_events_wait_for_a_broker_that_hangs_dies_and_returns(broker, publisher):
    with publisher(broker.url, "mqtt.topic=shop/door") as sender:
        sender.publish(numbered(range(5)))
        wait_for(lambda: len(ids(broker)) == 5)
        broker.process.send_signal(signal.SIGSTOP)
        sender.publish(numbered(range(5, 150)))
        wait_for(lambda: len(sender._in_flight) == 100)
        broker.kill()
        wait_for(lambda: sender.has_said("cannot be reached"))
        sender.publish(numbered(range(150, 160)))
        broker.start()
        wait_for(lambda: len(ids(broker)) == 160 and len(broker.states()) == 2)
    assert ids(broker) == list(range(160))
    assert {topic for topic, _ in broker.events} == {"shop/door/crossings", "shop/door/health"}
    wait_for(lambda: broker.states()[:3] == ["starting", "starting", "stopped"])


def test_the_newest_events_of_each_kind_wait_for_the_next_start(broker, publisher):
    with publisher(f"mqtt://127.0.0.1:{free_port()}", "mqtt.max_waiting=4") as sender:
        sender.publish([*numbered(range(3)), *numbered(range(10), "counts")])
    assert sender.has_said("6 events were left out") and sender.has_said("9 events wait")
    with publisher(broker.url):
        wait_for(lambda: len(ids(broker, "counts")) == 4)
    assert (ids(broker), ids(broker, "counts")) == ([0, 1, 2], [6, 7, 8, 9])


def test_tls_and_a_password(broker, publisher, cli, camera, tmp_path_factory):
    folder, port = broker.folder, free_port()
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    )
    for command in (f"{request} -addext subjectAltName=IP:127.0.0.1", "mosquitto_passwd -c -b users shop s3cret"):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    broker.process.terminate()
    broker.process.wait()
    files = (
        f"{key} {folder / name}"
        for key, name in {"certfile": "cert", "keyfile": "key", "password_file": "users"}.items()
    )
    broker.start(f"listener {port} 127.0.0.1", *files)
    (folder / "password").write_text("wrong\n")
    url, trust = f"mqtts://127.0.0.1:{port}", f"mqtt.ca_file={folder / 'cert'}"
    login = "mqtt.username=shop", f"mqtt.password_file={folder / 'password'}"
    for overrides, message in (((*login,), "CERTIFICATE_VERIFY_FAILED"), ((*login, trust), "check mqtt.username")):
        with publisher(url, *overrides) as sender:
            wait_for(lambda: sender.has_said(message))  # noqa: B023
    assert not broker.events

    (folder / "password").write_text("s3cret\r\n")
    camera.unplug()
    with publisher(url, *login, trust):
        wait_for(broker.states)
    outcome = cli("live", "-o", out := tmp_path_factory.mktemp("out"), *QUICK, f"mqtt.broker={url}", *login, trust)
    with Publisher(load_settings(f"mqtt.broker={broker.url}").mqtt, out, id):  # In case the machine was too slow.
        wait_for(lambda: any("no camera is" in (event["trouble"] or "") for event in broker.unique("health")))
    assert "s3cret" not in outcome.out + outcome.err
    assert not any(b"s3cret" in file.read_bytes() for file in out.iterdir())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["mqtt.broker=127.0.0.1"], "give mqtt.broker as mqtt://HOST"),
        (["mqtt.broker=mqtt://127.0.0.1:port"], "give mqtt.broker as mqtt://HOST"),
        (["mqtt.broker=mqtt://shop:s3cret@127.0.0.1"], "must hold no name or password"),
        (["mqtt.broker=mqtt://127.0.0.1", "mqtt.ca_file=ca.pem"], "only with TLS"),
        (["mqtt.broker=mqtts://127.0.0.1", "mqtt.ca_file=ca.pem"], "ca.pem: cannot be read"),
        (["mqtt.topic=shop/+"], "must not hold # or +"),
    ],
)
def test_faulty_settings_are_refused_before_anything_is_sent(cli, tmp_path, overrides, message):
    outcome = cli("live", "-o", tmp_path, *overrides)
    assert (outcome.code, message in outcome.err, "s3cret" in outcome.err) == (1, True, False)
