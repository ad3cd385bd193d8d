"""How often the hard person of each named scene is found, over many seeds."""

import math
from collections.abc import Callable

import numpy as np

from rgbdgpu import ArraySource, Pipeline, load_settings
from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.simulate import Simulation
from rgbdgpu.simulate.truth import Person
from scripts.measure.page import Row

SEEDS = range(100, 110)
_SENSORS = ("structured_light", "time_of_flight")
_NEAR_M = 0.3  # nearer than any two people, so that a neighbour's track cannot stand in

HARD: dict[str, tuple[str, Callable[[Person], bool]]] = {
    "low_ceiling": ("both people", lambda person: True),
    "lintel": ("in the doorway", lambda person: abs(person.y_m - 3.4) < 0.2),
    "sign_and_lamp": ("under either", lambda person: abs(abs(person.x_m) - 0.7) < 0.2),
    "under_shelf": ("seated", lambda person: person.posture == "seated"),
    "taller_neighbour": ("the shorter one", lambda person: person.crown_m < 1.7),
    "stooping": ("bent", lambda person: person.posture == "bending"),
    "crouching": ("squatting", lambda person: person.posture == "crouching"),
    "bowed_head": ("throughout", lambda person: True),
    "running": ("throughout", lambda person: True),
    "child": ("the child", lambda person: person.crown_m < 1.3),
    "toddler": ("the child", lambda person: person.crown_m < 1.3),
    "dark_head": ("throughout", lambda person: True),
    "far_away": ("throughout", lambda person: True),
}


def hard_case(name: str, backend: Backend, settings: Settings | None = None, seeds: range = SEEDS) -> Row:
    """Only frames that show half of the head count. The seeds take turns with the sensors."""
    settings, (when, is_hard), found, extra = settings or load_settings(), HARD[name], [], 0
    for seed in seeds:
        filming = settings.simulate.replace(scene=name, seed=seed, sensor=_SENSORS[seed % 2], fps=6, color=False)
        simulation = Simulation(filming, backend)
        shots = list(simulation)
        source = ArraySource(simulation.camera, [shot.frame.depth for shot in shots])
        pipeline = Pipeline(source, settings, simulation.scene.site.replace(camera=simulation.pose), backend)
        ids = set()
        for shot, frame in zip(shots, pipeline, strict=True):
            ids |= {tracked.track_id for tracked in frame.people}
            for person in (person for person in shot.people if person.head_visible >= 0.5 and is_hard(person)):
                near = [t for t in frame.people if math.dist((t.x_m, t.y_m), (person.x_m, person.y_m)) < _NEAR_M]
                found.append((any(tracked.observed for tracked in near), bool(near)))
        extra += max(len(ids) - len(simulation.scene.actors), 0)
    seen, tracked = np.mean(found, axis=0).tolist()
    return {
        "scene": f"`{name}`",
        "counted": when,
        "heads": len(found),
        "seen": seen,
        "tracked": tracked,
        "extra tracks": extra,
    }
