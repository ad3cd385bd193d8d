"""`rgbdgpu demo`: simulate a shop with a door and a till, track it, and make a video and a report."""

from argparse import Namespace
from pathlib import Path

from rgbdgpu.api import Pipeline, analyze
from rgbdgpu.cli.render import render_run
from rgbdgpu.cli.report import write_report
from rgbdgpu.cli.simulate import simulate_into
from rgbdgpu.cli.tracking import announced_backend, track_one
from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import remove_own
from rgbdgpu.geometry.site import Site, save_site
from rgbdgpu.results.evaluation import evaluate
from rgbdgpu.simulate.cases import store
from rgbdgpu.sources import refuse_inside_recording

_FILMED = r"(?:depth|color|c\d+)/|\d{6}\.(?:png|jpg)|(?:truth|true-\w+|sales)\.csv|true-site\.yaml|mesh\.ply"
_STORE = ("simulate.scene=store", "simulate.duration_s=60", "simulate.fps=10", "simulate.seed=3")
_FOR_OTHER_SCENES = Site(
    zones={
        "counter": ((0.2, 3.3), (2.4, 3.0), (2.55, 4.35), (0.35, 4.7)),
        "till": ((0.4, 5.9), (2.4, 5.6), (2.55, 6.8), (0.55, 7.1)),
        "shelves": ((-2.8, 3.4), (-0.2, 3.4), (-0.2, 5.8), (-2.8, 5.8)),
    },
    lines={"entrance": ((-1.3, 2.4), (1.3, 2.4))},
)


def demo(arguments: Namespace) -> None:
    chosen, folder = _settings(arguments.overrides), arguments.output
    backend = announced_backend(chosen)
    shop = _filmed(folder, chosen, backend)
    pipeline = Pipeline(shop, chosen, backend=backend)
    run = track_one(pipeline, folder / "runs" / "shop", overwrite=True)
    print("against the simulation's truth:\n  " + evaluate(run, shop / "truth.csv").summary().replace("\n", "\n  "))
    render_run(run, pipeline.source, folder / "demo.mp4", chosen)
    write_report(analyze(run, chosen, sales=shop.glob("sales.csv")), folder / "report.html")


def _settings(overrides: list[str]) -> Settings:
    """The store, unless another scene or a rig is asked for. Its camera runs on the clock of its till."""
    chosen = load_settings(*_STORE, *overrides)
    if chosen.simulate.scene != "store" or chosen.simulate.rig != "none":
        return load_settings(*overrides)
    return chosen.replace(source=chosen.source.replace(start_time=chosen.source.start_time or store.OPENING))


def _filmed(folder: Path, chosen: Settings, backend: Backend) -> Path:
    """The shop's recording, with a site of zones and a line. An earlier demo's is used again, with any changes."""
    shop, recipe, wanted = folder / "shop", folder / "shop.json", chosen.simulate.model_dump_json()
    ours = recipe.exists() and recipe.read_text("utf-8") == wanted
    if not ours:
        if recipe.exists() or shop.exists():
            raise UserError(f"{folder} holds another shop; choose another -o, or remove it")
        for path in (folder / "demo.mp4", folder / "report.html", folder / "runs" / "shop"):
            if path.exists():
                raise UserError(f"{path} exists and is not from a demo; choose another -o, or remove it")
    if not any((shop / name).exists() for name in ("camera.yaml", "rig.yaml")):
        remove_own(shop, _FILMED)  # An earlier demo was stopped while it was filming.
        refuse_inside_recording(folder)
        folder.mkdir(parents=True, exist_ok=True)
        recipe.write_text(wanted, "utf-8")
        simulate_into(shop, chosen, backend)
    if not (shop / "site.yaml").exists():
        save_site(shop / "site.yaml", store.SITE if chosen.simulate.scene == "store" else _FOR_OTHER_SCENES)
    return shop
