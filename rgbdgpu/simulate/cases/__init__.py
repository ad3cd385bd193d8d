"""Named scenes, each of which shows one thing that people trackers get wrong."""

from types import MappingProxyType

from rgbdgpu.core.errors import UserError
from rgbdgpu.simulate.cases import bodies, company, decoys, headroom, identities, mounts, store
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.scene import Scene, random_scene
from rgbdgpu.simulate.settings import SimulateSettings

CASES = MappingProxyType(
    {
        case.__name__: case
        for case in (
            bodies.black_hair,
            bodies.cut_off_head,
            bodies.taller_rack,
            bodies.raised_arm,
            bodies.low_shelf,
            bodies.stooping,
            bodies.crouching,
            bodies.bowed_head,
            bodies.running,
            bodies.dark_head,
            bodies.far_away,
            bodies.sitting,
            bodies.long_sit,
            headroom.low_ceiling,
            headroom.lintel,
            headroom.sign_and_lamp,
            headroom.under_shelf,
            company.child,
            company.toddler,
            company.taller_neighbour,
            company.couple,
            company.behind_shelf,
            company.look_alike,
            company.darkness,
            decoys.trolley,
            decoys.carried_box,
            decoys.mannequin,
            decoys.moved_rack,
            decoys.mirror,
            mounts.overhead,
            mounts.looking_up,
            mounts.sideways,
            mounts.upside_down,
        )
    }
)
MESH_CASES = MappingProxyType({"long_shelf": company.long_shelf})
"""A tracker needs the shop's mesh for these."""


def named_scene(settings: SimulateSettings) -> Scene:
    """The case that `settings.scene` names, or a random shop."""
    if settings.scene == "shop":
        return random_scene(settings)
    cases = CASES | MESH_CASES | identities.CASES | {"store": store.store}
    if settings.scene not in cases:
        raise UserError(f"there is no simulate.scene={settings.scene}; choose one of shop, {', '.join(cases)}")
    return cases[settings.scene](Stage(settings, Dice(settings.seed, settings.scene)))
