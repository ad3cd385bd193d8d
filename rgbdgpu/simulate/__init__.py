"""Simulated shops, people and sensors: recordings with truth, and stills to train from."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.simulate.actor import Actor
    from rgbdgpu.simulate.mkv import MkvWriter
    from rgbdgpu.simulate.recording import beside, settings_for, write_recording
    from rgbdgpu.simulate.rig import ColorRigSimulation, DepthRigSimulation, simulation_for, write_rig
    from rgbdgpu.simulate.scene import Scene
    from rgbdgpu.simulate.settings import SimulateSettings
    from rgbdgpu.simulate.simulation import Simulation
    from rgbdgpu.simulate.studio import Setup, Shot
    from rgbdgpu.simulate.training import training_shot, training_shots
    from rgbdgpu.simulate.truth import Person
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "Actor",
    "ColorRigSimulation",
    "DepthRigSimulation",
    "MkvWriter",
    "Person",
    "Scene",
    "Setup",
    "Shot",
    "SimulateSettings",
    "Simulation",
    "beside",
    "settings_for",
    "simulation_for",
    "training_shot",
    "training_shots",
    "write_recording",
    "write_rig",
]
