"""`/health` and `/metrics`, for whatever watches the tracker. They tell what the page shows."""

import math
from collections.abc import Iterator
from typing import Any

from flask import Flask, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rgbdgpu.page.state import PageState

_STALE_S = 3.0
_STATES = ("starting", "running", "stalled", "reconnecting", "knocked", "blocked", "contradicted")
_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


def add_monitoring(app: Flask, state: PageState) -> None:
    registry = CollectorRegistry()
    registry.register(_Metrics(state))
    ProcessCollector(registry=registry)

    @app.get("/health")
    def health() -> tuple[dict[str, Any], int]:
        status = _status(state)
        return status, 200 if status["observing"] else 503

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=_TEXT_FORMAT)


def _status(state: PageState) -> dict[str, Any]:
    now = state.now
    is_stalled = now.frame is not None and now.age_s > _STALE_S
    return {
        "observing": now.frame is not None and not is_stalled,
        "state": "stalled" if is_stalled else now.health.state,
        "trouble": f"no frame has been tracked for {now.age_s:.0f} s" if is_stalled else now.health.trouble,
        "cameras": {name: is_up and not is_stalled for name, is_up in now.health.cameras.items()},
    }


class _Metrics(Collector):
    def __init__(self, state: PageState) -> None:
        self._state = state

    def collect(self) -> Iterator[Metric]:
        now, status = self._state.now, _status(self._state)
        health, is_live = now.health, status["observing"]
        counts = self._state.counters.counts(now.people if is_live else None)
        yield CounterMetricFamily("rgbdgpu_frames", "Frames tracked since the start", health.frames)
        yield CounterMetricFamily("rgbdgpu_frames_dropped", "Frames dropped since the start", health.dropped)
        latency_s = health.latency_ms / 1000 if is_live and health.latency_ms is not None else None
        yield _gauge("latency_seconds", "From a frame's arrival to its people: the mean of 2 s", {(): latency_s})
        yield _gauge("observing", "Whether frames are being tracked", {(): is_live})
        states = {(own,): own == status["state"] for own in (*_STATES, status["state"])}
        yield _gauge("state", "1 for the state that holds", states, "state")
        cameras = {(name,): is_up for name, is_up in status["cameras"].items()}
        yield _gauge("camera_up", "Whether the camera is being tracked with", cameras, "camera")
        yield _gauge("people", "People in view", {(): counts["people"]})
        yield _gauge("zone_people", "People in the zone", _by_name(counts["zones"], "people"), "zone")
        yield _gauge("queue_waiting", "People who wait", _by_name(counts["queues"], "waiting"), "queue")
        yield _gauge("queue_in_service", "People being served", _by_name(counts["queues"], "in_service"), "queue")
        yield _gauge("line_observed", "Whether the line is in view", _by_name(counts["lines"], "is_observed"), "line")
        crossings = CounterMetricFamily("rgbdgpu_crossings", "Crossings since midnight", labels=["line", "direction"])
        for line in counts["lines"]:
            for way in (way for way in ("in", "out") if line[way] is not None):
                crossings.add_metric([line["name"], way], line[way])
        yield crossings


def _by_name(rows: list[dict[str, Any]], key: str) -> dict[tuple[str], Any]:
    return {(row["name"],): row[key] for row in rows}


def _gauge(name: str, meaning: str, values: dict[Any, Any], *labels: str) -> Metric:
    """What is not known is NaN."""
    gauge = GaugeMetricFamily(f"rgbdgpu_{name}", meaning, labels=labels)
    for own, value in values.items():
        gauge.add_metric(own, math.nan if value is None else value)
    return gauge
