"""Measure the check by people, and write the tables of docs/calibration.md: python -m tests.calibrate.survey_rates"""

import time
from collections import Counter, defaultdict

import numpy as np

from rgbdgpu import ArraySource, UserError, load_settings, open_recording
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.compute import open_backend
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import read_site
from rgbdgpu.simulate import Simulation
from scripts.measure.page import ROOT, write_table, write_tables
from tests.calibrate.test_floor import CLIPS
from tests.calibrate.walker_scenes import KINDS, NAMED, is_near, mistyped

PAGE, SETTINGS = ROOT / "docs/calibration.md", load_settings()
FIRST_SEED = 5000  # No rule was chosen on these seeds.
GOOD = {
    "shop": ("shops with 1 to 15 people, from any mount", 200),
    "case": ("the named scenes", len(NAMED)),
    "empty": ("empty shops", 5),
    "crowd": ("crowds of 30", 5),
    "children": ("only children, of 0.9 to 1.4 m", 15),
    "tall": ("one person of 1.9 to 2.0 m", 10),
    "runners": ("runners, at 2.5 to 5 m/s", 10),
    "dawdlers": ("dawdlers, at 0.3 to 0.5 m/s", 5),
    "trolleys": ("people with trolleys", 10),
    "things": ("a swinging door and rolling furniture", 10),
    "wall": ("a level camera before a bare wall", 15),
    "low": ("a low camera that looks up", 15),
}
WRONG = {
    "depth unit x2": {"unit": 2},
    "depth unit x0.5": {"unit": 0.5},
    "depth unit x1.25": {"unit": 1.25},
    "depth unit x0.8": {"unit": 0.8},
    "focal length x0.62": {"focal": 0.62},
    "frame rate x7.5": {"fps": 7.5},
    "frame rate x2": {"fps": 2},
    "frame rate /7.5": {"fps": 1 / 7.5},
}
WRONG_SHOPS = 40


def outcomes(camera, depths, true, *stated):
    """Without a stated pose, and then with each."""
    try:
        source = ArraySource(camera, depths)
    except UserError:  # Its median depth gives the unit away.
        yield "contradicted"
        return
    survey = Survey(source, SETTINGS.calibrate, SETTINGS.watch)
    for pose in (None, *stated):
        try:
            found, _, verdict = survey.settle(pose, "site.yaml")
        except UserError:
            yield "no floor"
        else:
            yield "wrong floor" if true and not pose and not is_near(found, true) else verdict.state


def simulated(_):
    backend, good, wrong = open_backend("cpu", 1), defaultdict(Counter), defaultdict(Counter)
    for kind, (label, count) in GOOD.items():
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            simulation = Simulation(KINDS[kind](seed), backend)
            camera, pose, depths = simulation.camera, simulation.pose, [shot.frame.depth for shot in simulation]
            off = pose.replace(height_m=pose.height_m + 0.65), pose.replace(down_deg=pose.down_deg - 12)
            found, stated, higher, tilted = outcomes(camera, depths, pose, pose, *off)
            good[label].update(["count", found, *["stated"] * (stated == "contradicted")])
            if found not in ("verified", "unverified") or stated == "contradicted":
                print(kind, seed, found, stated, flush=True)
            if kind == "shop" and found == "verified" and wrong["stated height +65 cm"].total() < WRONG_SHOPS:
                wrong["stated height +65 cm"][higher] += 1
                wrong["stated tilt 12° off"][tilted] += 1
                for name, error in WRONG.items():
                    wrong[name].update(outcomes(mistyped(camera, **error), depths, None))
    rows = [
        {"wrong fact": name, "refused": own["contradicted"] + own["no floor"]}
        | {state: own[state] for state in ("unverified", "verified")}
        for name, own in wrong.items()
    ]
    write_table(PAGE, "wrong", rows)
    states = ("count", "verified", "unverified", "no floor", "wrong floor", "contradicted")
    return [
        {"simulated footage": label} | {state: own[state] for state in states} | {"true pose refused": own["stated"]}
        for label, own in good.items()
    ]


def real(_):
    folder, rows = ROOT.parent / "shared/data/rgbd", []
    fitted = ("two-kinects/c0", "two-kinects/c1", "hall", "cafe", "gym")
    references: dict[str, Pose] = CLIPS | {
        name: read_site(folder / name / "fitted-site.yaml").camera for name in fitted
    }
    for name, true in references.items():
        recording, started_s = open_recording(folder / name), time.process_time()
        pose, _, verdict = Survey(recording, SETTINGS.calibrate, SETTINGS.watch).settle(None, "")
        rows.append(
            {
                "clip": name,
                "reference height, down": f"{true.height_m:.2f} m, {true.down_deg:g}°",
                "height error, cm": f"{100 * abs(pose.height_m - true.height_m):.1f}",
                "tilt error": f"{np.degrees(np.arccos(pose.up @ true.up)):.1f}°",
                "verdict": verdict.state,
                "time, s": f"{time.process_time() - started_s:.2f}",
            }
        )
    return rows


if __name__ == "__main__":
    write_tables(PAGE, {"real": real, "good": simulated}, __doc__)
