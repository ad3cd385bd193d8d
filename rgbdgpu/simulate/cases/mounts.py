"""Cases with an unusual camera mount. In each, two people pass each other."""

from dataclasses import replace

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.shop import Shop


def overhead(stage: Stage) -> Scene:
    """The camera looks straight down from 3.3 m."""
    stage = replace(stage, pose=Pose(height_m=3.3, down_deg=90))
    return stage.scene(stage.passing(-0.3, 0.3))


def looking_up(stage: Stage) -> Scene:
    """The camera stands 0.6 m above the floor, and looks 12° up."""
    stage = replace(stage, pose=Pose(height_m=0.6, down_deg=-12))
    return stage.scene(stage.passing(3.0, 3.6), shop=Shop(replace(stage.room(), height_m=2.6)))


def sideways(stage: Stage) -> Scene:
    """The camera lies on its side."""
    stage = replace(stage, pose=stage.pose.replace(roll_deg=90))
    return stage.scene(stage.passing(3.0, 3.6))


def upside_down(stage: Stage) -> Scene:
    """The camera hangs by its foot."""
    stage = replace(stage, pose=stage.pose.replace(roll_deg=180))
    return stage.scene(stage.passing(3.0, 3.6))
