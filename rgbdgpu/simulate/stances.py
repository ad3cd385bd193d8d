"""What changes about a person: where they are and how they hold themselves. Angles are in radians."""

from typing import Literal, NamedTuple

from rgbdgpu.simulate.dice import Dice

Activity = Literal[
    "stand", "phone", "touch face", "fold arms", "akimbo", "reach", "raise arm", "bend", "crouch",
    "bow", "stoop", "squat", "hands on head", "gesture", "lunge", "run",
]  # fmt: skip
Posture = Literal["standing", "bending", "crouching", "seated"]


class Stance(NamedTuple):
    """Only numbers, so that two stances can be blended."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading: float = 0.0
    """0 faces +y, and it grows to the left."""
    stride: float = 0.0
    """0 at rest, 1 at a brisk walk."""
    phase: float = 0.0
    sit: float = 0.0
    """0 to 1, like `crouch`."""
    seat_m: float = 0.45
    crouch: float = 0.0
    lean: float = 0.0
    tilt: float = 0.0
    twist: float = 0.0
    head_yaw: float = 0.0
    head_pitch: float = 0.0
    left_lift: float = 0.0
    """The upper arm, forward from hanging. `spread` swings it outward, and `elbow` bends the forearm forward."""
    left_spread: float = 0.1
    left_elbow: float = 0.2
    left_inward: float = 0.1
    """Turns the bent forearm across the body."""
    right_lift: float = 0.0
    right_spread: float = 0.1
    right_elbow: float = 0.2
    right_inward: float = 0.1
    run: float = 0.0
    """0 to 1: lengthens the stride, lifts the heels and pumps the arms."""
    straddle_m: float = 0.0
    """How far each foot is set out to the side."""

    @property
    def posture(self) -> Posture:
        if self.sit > 0.5:
            return "seated"
        return "crouching" if self.crouch > 0.5 else "bending" if self.lean > 0.5 else "standing"

    def with_arms(self, sides: str, lift: float, spread: float, elbow: float, inward: float) -> "Stance":
        """`sides` is "left", "right" or "left right"."""
        angles = {"lift": lift, "spread": spread, "elbow": elbow, "inward": inward}
        return self._replace(**{f"{side}_{name}": angle for side in sides.split() for name, angle in angles.items()})


WALKING: dict[Activity, float] = {"stand": 85, "phone": 12, "touch face": 3}
WAITING: dict[Activity, float] = {
    "stand": 55,
    "phone": 15,
    "touch face": 8,
    "fold arms": 10,
    "akimbo": 5,
    "raise arm": 7,
    "bend": 10,
}
BROWSING: dict[Activity, float] = {"stand": 30, "phone": 14, "reach": 24, "raise arm": 10, "bend": 22, "crouch": 6}
UNUSUAL: dict[Activity, float] = {
    "bow": 16,
    "stoop": 20,
    "squat": 16,
    "hands on head": 10,
    "gesture": 14,
    "lunge": 12,
    "run": 12,
}
_BOTH = "left right"


def standing(dice: Dice, activity: Activity) -> Stance:
    """One of the many ways to do `activity`, at the origin."""
    stance = Stance(
        lean=dice(-0.04, 0.1),
        tilt=dice.gauss(0, 0.03),
        twist=dice.gauss(0, 0.12),
        head_yaw=dice.gauss(0, 0.4),
        head_pitch=dice.gauss(0.08, 0.16),
    ).with_arms(_BOTH, dice(-0.15, 0.12), dice(0.04, 0.2), dice(0.1, 0.6), dice(0, 0.6))
    side = dice.choice(["left", "right"])
    match activity:
        case "phone":
            stance = stance._replace(head_pitch=dice(0.3, 0.75), head_yaw=dice.within(0.2))
            return stance.with_arms(dice.choice([side, _BOTH]), dice(0, 0.4), 0.1, dice(1.4, 2), dice(0.3, 0.6))
        case "touch face":
            return stance.with_arms(side, dice(0.6, 1.2), dice(0, 0.4), dice(2.3, 2.55), dice(0.2, 0.5))
        case "fold arms":
            return stance.with_arms(_BOTH, dice(0.25, 0.45), 0.08, dice(1.5, 1.7), 1.25)
        case "akimbo":
            return stance.with_arms(dice.choice([side, _BOTH]), -0.3, dice(0.5, 0.7), 1.5, 1.1)
        case "reach":
            stance = stance._replace(lean=dice(0, 0.25))
            return stance.with_arms(side, dice(0.7, 1.8), dice(0, 0.5), dice(0.1, 0.8), 0.2)
        case "raise arm":
            stance = stance._replace(head_pitch=dice(-0.45, 0.1))
            return stance.with_arms(
                dice.choice([side] * 4 + [_BOTH]), dice(1.9, 2.9), dice(0.1, 0.6), dice(0.1, 1), 0.2
            )
        case "bend":
            lean = dice(0.4, 1.15)
            stance = stance._replace(lean=lean, crouch=dice(0, 0.2), head_pitch=dice(-0.5, 0.1))
            return stance.with_arms(_BOTH, lean * dice(0.5, 1.3), 0.1, dice(0.2, 0.9), 0.3)
        case "crouch":
            stance = stance._replace(lean=dice(0.25, 0.6), crouch=dice(0.7, 1), head_pitch=dice(-0.4, 0.1))
            return stance.with_arms(_BOTH, dice(0.6, 1.2), 0.15, dice(0.4, 1.2), 0.4)
        case "bow":
            stance = stance._replace(lean=dice(0, 0.4), head_pitch=dice(0.6, 1.1), head_yaw=dice.within(0.3))
            return stance.with_arms(_BOTH, dice(0, 0.7), dice(0.05, 0.3), dice(0.2, 2), dice(0.1, 0.7))
        case "stoop":
            lean = dice(0.6, 1.4)
            stance = stance._replace(lean=lean, crouch=dice(0, 0.35), head_pitch=dice(-0.8, 0.3))
            stance = stance._replace(straddle_m=dice(0, 0.15), tilt=dice.gauss(0, 0.1))
            return stance.with_arms(_BOTH, lean * dice(0.3, 1.5), dice(0, 0.4), dice(0.1, 1.4), 0.3)
        case "squat":
            stance = stance._replace(lean=dice(0.1, 0.85), crouch=dice(0.55, 1.1), head_pitch=dice(-0.5, 0.4))
            stance = stance.with_arms(_BOTH, dice(0.3, 1.3), dice(0.1, 0.4), dice(0.4, 1.6), 0.4)
            return _flung(dice, stance, side)._replace(straddle_m=dice(0, 0.1))
        case "hands on head":
            sides = dice.choice([side, _BOTH, _BOTH])
            return stance.with_arms(sides, dice(1.5, 2.7), dice(0.2, 0.9), dice(1.2, 2.3), dice(0.3, 1.1))
        case "gesture":
            stance = stance._replace(tilt=dice.gauss(0, 0.12), twist=dice.gauss(0, 0.3), straddle_m=dice(0, 0.15))
            return _flung(dice, stance, "left right")
        case "lunge":
            lean = dice(0.1, 0.8)
            stance = stance._replace(lean=lean, crouch=dice(0.1, 0.45), head_pitch=dice(-1, 0.3) * lean)
            return _flung(dice, stance._replace(tilt=dice.gauss(0, 0.2), straddle_m=dice(0.05, 0.3)), _BOTH)
        case "run":
            stance = stance._replace(run=dice(0.6, 1), lean=dice(0.1, 0.5), tilt=dice.gauss(0, 0.1))
            return stance.with_arms(_BOTH, dice(-0.2, 0.2), dice(0.1, 0.4), dice(1.1, 1.8), dice(0.1, 0.5))
    return stance


def _flung(dice: Dice, stance: Stance, sides: str) -> Stance:
    """With each of these arms anywhere below the head."""
    for side in sides.split():
        stance = stance.with_arms(side, dice(-0.4, 1.4), dice.triangular(0, 1.5, 0.2), dice(0, 2), dice(-0.3, 0.9))
    return stance


def seated(dice: Dice, seat_m: float) -> Stance:
    """Anything from lounging to hunching over a desk, at the origin."""
    lean = dice.triangular(-0.28, 0.55, 0)
    stance = standing(dice, "stand")._replace(sit=1, seat_m=seat_m, lean=lean, head_pitch=dice(-0.1, 0.4) - 0.6 * lean)
    stance = stance.with_arms(_BOTH, max(lean, 0) + dice(0.1, 0.7), dice(0.1, 0.4), dice(0.8, 1.5), dice(0.2, 0.8))
    if dice.chance(0.2):
        return stance.with_arms(dice.choice(["left", "right"]), dice(0.7, 1.1), 0.1, 2.4, 0.4)
    return stance
