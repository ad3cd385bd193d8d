"""One scene, filmed by several cameras."""

from rgbdgpu.compute import Backend
from rgbdgpu.simulate.rig.color import ColorRigSimulation
from rgbdgpu.simulate.rig.depth import DepthRigSimulation
from rgbdgpu.simulate.rig.osawa import EXPERIMENTS
from rgbdgpu.simulate.rig.recording import write_rig
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.simulation import Simulation

__all__ = ["ColorRigSimulation", "DepthRigSimulation", "simulation_for", "write_rig"]


def simulation_for(
    settings: SimulateSettings, backend: Backend
) -> Simulation | ColorRigSimulation | DepthRigSimulation:
    if settings.rig == "depth":
        return DepthRigSimulation(settings, backend)
    if settings.rig == "color" or settings.scene in EXPERIMENTS:
        return ColorRigSimulation(settings, backend)
    return Simulation(settings, backend)
