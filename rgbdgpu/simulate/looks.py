"""What stays the same about a person: build, hair, clothes and what they carry."""

from dataclasses import dataclass, replace
from typing import Literal

from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.solids import Finish

Hairstyle = Literal["bald", "short", "full", "bob", "long", "ponytail", "bun"]
Headwear = Literal["none", "cap", "beanie", "hat", "hood"]
Neckwear = Literal["none", "collar", "scarf", "lowered hood"]
Load = Literal["none", "backpack", "bag", "box", "trolley"]

_HAIRSTYLES: dict[Hairstyle, float] = {
    "bald": 7,
    "short": 42,
    "full": 10,
    "bob": 11,
    "long": 16,
    "ponytail": 9,
    "bun": 5,
}
_HEADWEAR: dict[Headwear, float] = {"none": 84, "cap": 6, "beanie": 4, "hat": 2, "hood": 4}
_NECKWEAR: dict[Neckwear, float] = {"none": 50, "collar": 28, "scarf": 9, "lowered hood": 13}
_LOADS: dict[Load, float] = {"none": 70, "backpack": 13, "bag": 10, "box": 4, "trolley": 3}


@dataclass(frozen=True)
class Look:
    stature_m: float
    head_m: tuple[float, float, float]
    """Width, length and height, without hair."""
    shoulders: float
    """Their width, as a multiple of the average for this stature; `girth` is the same for trunk and limbs."""
    girth: float
    belly: float
    """0 to 1, like `bust`."""
    bust: float
    neck_m: float
    """How much longer the neck is than average."""
    droop_m: float
    """How much lower the tips of the shoulders hang than square ones."""
    slouch: float
    """Radians by which the upper back curves forward."""
    padding_m: float
    """How far the clothes stand off the body."""
    hem_m: float
    """How far a coat or a dress hangs below the hips."""
    short_sleeves: bool
    hairstyle: Hairstyle
    hair_m: float
    headwear: Headwear
    neckwear: Neckwear
    load: Load
    skin: Finish
    hair: Finish
    top: Finish
    trousers: Finish
    extras: Finish
    mannequin: bool = False

    @property
    def scale(self) -> float:
        """The size of the body below the chin, as a multiple of that of a person 1.75 m tall."""
        return (self.stature_m - self.head_m[2]) / 1.52


def random_look(dice: Dice, child: bool = False, stature_m: float | None = None) -> Look:
    woman, coat = dice.chance(0.5), dice.chance(0.35)
    if stature_m is None:
        stature_m = dice(1.0, 1.5) if child else min(max(dice.gauss(1.65 if woman else 1.79, 0.08), 1.5), 2.0)
    head = (stature_m / 1.75) ** 0.3 * dice(0.96, 1.05)
    weight = dice.betavariate(1.6, 3.5) * (0.5 if child else 1)
    hairstyle, headwear = dice.pick(_HAIRSTYLES), dice.pick(_HEADWEAR)
    hair_m = {"bald": 0.0, "full": dice(0.022, 0.05)}.get(hairstyle, dice(0.005, 0.022))
    return Look(
        stature_m=stature_m,
        head_m=(dice(0.148, 0.162) * head, dice(0.19, 0.204) * head, dice(0.222, 0.24) * head),
        shoulders=dice(0.9, 1.0) if woman else dice(0.95, 1.08),
        girth=0.86 + 0.48 * weight,
        belly=weight * dice(0.3, 1),
        bust=dice(0.3, 1) if woman and not child else 0,
        neck_m=dice(-0.02, 0.025) - 0.02 * weight,
        droop_m=dice(0, 0.04),
        slouch=dice.triangular(-0.05, 0.38, 0.06),
        padding_m=dice(0.014, 0.035) if coat else dice(0.002, 0.014),
        hem_m=dice(0.1, 0.45) if coat or (woman and dice.chance(0.25)) else 0.04,
        short_sleeves=not coat and dice.chance(0.4),
        hairstyle=hairstyle,
        hair_m=hair_m if headwear == "none" else min(hair_m, 0.01),
        headwear=headwear,
        neckwear=dice.pick(_NECKWEAR),
        load=dice.choice(["none", "none", "backpack"]) if child else dice.pick(_LOADS),
        skin=finishes.skin(dice),
        hair=finishes.hair(dice),
        top=finishes.cloth(dice),
        trousers=finishes.cloth(dice)._replace(stripe_m=0),
        extras=finishes.cloth(dice),
    )


def with_dark_head(look: Look) -> Look:
    """Neither the hair nor the skin returns any depth."""
    return replace(
        look, hair=look.hair._replace(infrared=1e-4), skin=look.skin._replace(infrared=1e-4), headwear="none"
    )


def mannequin_look(dice: Dice) -> Look:
    plaster = finishes.paint(dice)
    slim = replace(random_look(dice), girth=0.88, belly=0, slouch=0, hairstyle="bald", hair_m=0, load="none")
    return replace(slim, skin=plaster, hair=plaster, mannequin=True)
