"""The `simulate` command."""

from argparse import Namespace
from pathlib import Path

from rgbdgpu.cli.tracking import announced_backend, progress_bar
from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.simulate import Simulation, beside, settings_for, simulation_for, write_recording, write_rig
from rgbdgpu.sources import refuse_inside_recording


def simulate(arguments: Namespace) -> None:
    chosen = load_settings(*arguments.overrides)
    simulate_into(arguments.output, chosen, announced_backend(chosen))


def simulate_into(folder: Path, chosen: Settings, backend: Backend) -> None:
    refuse_inside_recording(folder.absolute().parent)
    simulation = simulation_for(settings_for(folder, chosen.simulate), backend)
    with progress_bar("simulate", len(simulation)) as bar:
        if isinstance(simulation, Simulation):
            write_recording(simulation, folder, bar.update, chosen.simulate.mesh)
        else:
            write_rig(simulation, folder, bar.update)
    print(f"simulated: {folder}, {len(simulation)} frames, with {beside(folder, 'truth.csv').name}", flush=True)
