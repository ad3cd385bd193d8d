"""Parameter sweeps: Hydra's multirun, with a score for each job."""

from rgbdgpu.batch.sweep.sweep import run_sweep

__all__ = ["run_sweep"]
