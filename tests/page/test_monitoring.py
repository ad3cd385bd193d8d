"""/health and /metrics."""

import math

from prometheus_client.parser import text_string_to_metric_families

from rgbdgpu import load_settings
from rgbdgpu.core.frames import Person, TrackedFrame
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.app import make_app
from rgbdgpu.page.counters import Counters
from rgbdgpu.page.health import Health
from rgbdgpu.page.state import PageState
from tests.analytics.test_coverage import SITE, VIEWS


def test_what_is_unknown_is_never_0_and_health_fails_while_nothing_is_observed(tmp_path):
    site = SITE.replace(zones=SITE.zones | {'far "away"': ((50, 0), (51, 0), (51, 1))})
    settings, visibility = load_settings(), VisibilityMap(views=VIEWS)
    counters = Counters(site, settings, visibility)
    state = PageState(visibility, site, tmp_path / "site.yaml", settings, counters=counters)
    client = make_app(state, True).test_client()

    def scraped():
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        values = {(own.name.removeprefix("rgbdgpu_"), *own.labels.values()): own.value for own in samples}
        return {key: None if math.isnan(value) else value for key, value in values.items()}

    def track(time_s, y_m, out=frozenset()):
        people = [Person(1, -2.5, y_m, 1.7, True, False)]
        counters.observe(0.1, out, out)
        counters.count(time_s, people)
        health = Health(10, 4.0, 2, "running", "b is out" if out else None, {"a": True, "b": not out}, 7)
        state.post(TrackedFrame(0, time_s, people), people, health, None)

    assert (client.get("/health").status_code, scraped()["state", "starting"], scraped()["people",]) == (503, 1, None)
    assert not any(key[0] == "crossings_total" for key in scraped())

    track(0, 2.5)
    track(1, 3.5)
    known = {("frames_total",): 7, ("frames_dropped_total",): 2, ("latency_seconds",): 0.004, ("people",): 1}
    known |= {("zone_people", "a"): 1, ("zone_people", "b"): 0, ("zone_people", 'far "away"'): None}
    known |= {("crossings_total", "in", "a"): 1, ("crossings_total", "in", "b"): 0, ("state", "running"): 1}
    assert scraped().items() >= known.items()

    track(1.1, 3.5, frozenset([1]))
    partly = {("people",): None, ("zone_people", "a"): 1, ("zone_people", "b"): None, ("camera_up", "b"): 0}
    assert scraped().items() >= (partly | {("line_observed", "a"): 1, ("line_observed", "b"): 0}).items()
    assert ("crossings_total", "in", "b") not in scraped()
    assert (client.get("/health").status_code, client.get("/health").json["trouble"]) == (200, "b is out")

    state.now = state.now._replace(posted_s=state.now.posted_s - 10)
    assert (client.get("/health").status_code, scraped()["state", "stalled"]) == (503, 1)
    state.post(None, [], Health(0, None, 2, "reconnecting", "unplugged"), None)
    assert (client.get("/health").status_code, client.get("/health").json["trouble"]) == (503, "unplugged")
    assert [scraped()[key] for key in (("observing",), ("latency_seconds",), ("zone_people", "a"))] == [0, None, None]
