"""A person as solids. Lengths here are those of an adult 1.75 m tall, from anthropometric tables, and are scaled."""

import math
from dataclasses import dataclass

import numpy as np

from rgbdgpu.simulate.finishes import METAL
from rgbdgpu.simulate.looks import Look
from rgbdgpu.simulate.solids import Finish, Pen
from rgbdgpu.simulate.stances import Stance

_THIGH = _SHIN = 0.425
_ANKLE = 0.075
_HIP = _THIGH + _SHIN + _ANKLE
_ANKLE_BEHIND = 0.05  # A body's weight bears on the middle of the foot, which is this far ahead of the ankle.
_DARK = Finish((0.1, 0.09, 0.09), infrared=0.3)


@dataclass(frozen=True)
class Figure:
    """Where a drawn person is on the pen's sheet."""

    solids: slice
    head_solids: slice
    head: np.ndarray
    """4x4: takes the unit ball to the head, as `chest` does to the shoulders and upper trunk."""
    chest: np.ndarray


def draw_person(pen: Pen, look: Look, stance: Stance) -> Figure:
    first, scale = len(pen), look.scale
    # Children are stockier than small adults would be.
    stocky = max(1.0, scale**-0.3)
    ground = pen.at(stance.x_m, stance.y_m, yaw=stance.heading).scaled(scale, scale, scale)
    girth, shoulders, padding = look.girth * stocky, look.shoulders * stocky, look.padding_m
    if look.load in ("box", "trolley"):
        stance = stance.with_arms("left right", 0.25 + stance.lean, 0.12, 1.15, 0.1)

    upright = _HIP - 0.012 * stance.stride * (1 - math.cos(2 * stance.phase)) - 0.55 * stance.crouch
    hip_z = upright + stance.sit * (stance.seat_m / scale + 0.09 - upright)
    # The hips go back as far as keeps the centre of mass over the stance's place.
    stoop = 0.25 * math.sin(stance.lean) + 0.1 * look.slouch + 0.012 * stance.stride
    hip_y = -(stoop + 0.12 * stance.crouch) * (1 - stance.sit)
    for side in (-1, 1):
        _leg(ground, look, stance, side, (hip_y, hip_z), girth)
    wide, deep = 0.16 * girth**0.7 + padding, 0.105 * girth + padding
    if stance.sit + stance.crouch < 0.3:
        hem = (0, hip_y, hip_z - look.hem_m)
        ground.rod(hem, (0, hip_y, hip_z + 0.05), (wide + 0.015 + 0.08 * look.hem_m, wide + 0.005), look.top, 0.72)

    waist = ground.at(0, hip_y, hip_z, pitch=0.8 * stance.lean + 0.04 * stance.stride, roll=stance.tilt)
    waist.ball((0, -0.005, 0.01), (wide + 0.008, deep + 0.008, 0.13), look.top if look.hem_m > 0.05 else look.trousers)
    waist.rod((0, 0, 0.03), (0, 0, 0.3), (wide, wide - 0.008), look.top, deep / wide)
    waist.ball((0, 0.015 + 0.07 * look.belly, 0.17), (wide - 0.01, deep, 0.19), look.top)

    twist = stance.twist + 0.08 * stance.stride * math.sin(stance.phase)
    chest = waist.at(z_m=0.27, yaw=twist, pitch=0.3 * stance.lean + look.slouch)
    span = 0.168 * shoulders + 0.05 * (look.girth - 1)
    chest.ball((0, 0, 0.07), (wide + 0.008, deep + 0.01, 0.21), look.top)
    chest.ball((0, -0.012, 0.16 - look.droop_m / 2), (span + 0.015 + padding, 0.9 * deep, 0.12 + padding), look.top)
    for side in (-1, 1):
        joint = (side * span, 0.3 * look.droop_m - 0.005, 0.19 - look.droop_m)
        chest.limb((side * 0.02, -0.025, 0.255), joint, (0.052 + padding, 0.051 * girth**0.6 + padding), look.top)
        _arm(chest.at(*joint), look, stance, side, girth)
        if look.bust:
            chest.ball((side * 0.07, deep - 0.06 + 0.03 * look.bust, 0.075), (0.075, 0.068, 0.075), look.top)
    _neck(chest, look, girth)
    _load(ground, waist, chest, look, deep)

    first_of_head = len(pen)
    nod = 0.5 * stance.head_pitch - 0.3 * look.slouch
    pivot = chest.at(0, -0.01, 0.3 + look.neck_m, pitch=nod).at(0, 0.01, 0.05, stance.head_yaw, nod, -stance.tilt)
    width_m, length_m, height_m = look.head_m
    head = pivot.scaled(width_m / 0.155 / scale, length_m / 0.195 / scale, height_m / 0.23 / scale).at(0, 0.02, 0.088)
    _head(head, look)
    _hair(head, chest, look)
    _headwear(head, look)
    return Figure(
        solids=slice(first, len(pen)),
        head_solids=slice(first_of_head, len(pen)),
        head=head.scaled(0.0775, 0.0975, 0.115).frame,
        chest=chest.at(z_m=0.1).scaled(span + 0.04, deep, 0.18).frame,
    )


def head_m(look: Look, stance: Stance) -> np.ndarray:
    """Where the middle of the head is."""
    return draw_person(Pen(), look, stance).head[:3, 3]


def _leg(pen: Pen, look: Look, stance: Stance, side: int, hip: tuple[float, float], girth: float) -> None:
    """The foot is placed, and the knee follows."""
    swing = stance.phase + (side > 0) * math.pi
    reach, heel = 0.33 + 0.15 * stance.run, 0.09 + 0.3 * stance.run
    step = reach * stance.stride * math.sin(swing) - _ANKLE_BEHIND * (1 - stance.sit)
    forward = step + (0.42 + 0.04 * side) * stance.sit - hip[0]
    down = hip[1] - _ANKLE - heel * stance.stride * max(math.cos(swing), 0)
    aim, bend = math.atan2(forward, down), math.acos(min(math.hypot(forward, down) / (_THIGH + _SHIN), 1))
    x = side * (0.095 + 0.04 * (stance.sit + stance.crouch)) * girth**0.5
    knee_x, x = x + 0.65 * side * stance.straddle_m, x + side * stance.straddle_m
    knee = (knee_x, hip[0] + _THIGH * math.sin(aim + bend), hip[1] - _THIGH * math.cos(aim + bend))
    ankle = (x, knee[1] + _SHIN * math.sin(aim - bend), knee[2] - _SHIN * math.cos(aim - bend))
    pen.limb((side * 0.08 * girth**0.7, *hip), knee, (0.092 * girth, 0.062 * girth), look.trousers)
    pen.rod(knee, ankle, (0.062 * girth, 0.046), look.trousers)
    pen.ball((x, ankle[1] + 0.06, ankle[2] - 0.03), (0.05, 0.14, 0.05), _DARK)


def _arm(shoulder: Pen, look: Look, stance: Stance, side: int, girth: float) -> None:
    name = "right" if side > 0 else "left"
    lift, spread, elbow, inward = (getattr(stance, f"{name}_{part}") for part in ("lift", "spread", "elbow", "inward"))
    swing = side * 0.35 * stance.stride * math.sin(stance.phase) * max(1 - elbow, 2 * stance.run)
    spread += 0.25 * max(girth - 1, 0) + look.padding_m
    arm = shoulder.at(pitch=-look.slouch - lift - swing, roll=-side * spread).at(z_m=-0.29, yaw=side * inward)
    thick, sleeve = girth**0.7, look.padding_m * 0.8
    arm.limb((0, 0, 0.29), (0, 0, 0), (0.05 * thick + sleeve, 0.041 * thick + sleeve), look.top)
    forearm = arm.at(pitch=-elbow)
    finish = look.skin if look.short_sleeves else look.top
    forearm.rod((0, 0, 0), (0, 0, -0.255), (0.04 * thick + sleeve, 0.027 + sleeve), finish)
    forearm.ball((0, 0, -0.32), (0.026, 0.044, 0.085), look.skin)
    if look.load == "bag" and side > 0 and not stance.sit:
        x, y, z = np.linalg.solve(shoulder.frame, forearm.frame @ (0, 0, -0.34, 1))[:3]
        shoulder.box((x + 0.03, y, z - 0.2), (0.055, 0.17, 0.16), look.extras)


def _neck(chest: Pen, look: Look, girth: float) -> None:
    radius = 0.055 * girth**0.5
    chest.rod((0, -0.018, 0.25), (0, 0.008, 0.39 + look.neck_m), (radius + 0.004, radius - 0.002), look.skin)
    match look.neckwear:
        case "collar":
            collar = (radius + 0.03, radius + 0.012 + look.padding_m / 2)
            chest.rod((0, -0.008, 0.27), (0, -0.016, 0.32 + look.padding_m), collar, look.top)
        case "scarf":
            chest.ball((0, 0.005, 0.305), (0.11, 0.115, 0.062), look.extras)
        case "lowered hood":
            chest.ball((0, -0.075, 0.285), (0.125, 0.095, 0.075), look.top)


def _head(head: Pen, look: Look) -> None:
    head.ball((0, -0.003, 0.03), (0.0775, 0.0965, 0.085), look.skin)
    head.at(0, 0.026, -0.03, pitch=-0.3).ball((0, 0, 0), (0.068, 0.068, 0.088), look.skin)
    head.ball((0, 0.093, -0.022), (0.015, 0.02, 0.028), look.skin)
    for side in (-1, 1):
        head.ball((side * 0.076, -0.005, -0.01), (0.011, 0.017, 0.03), look.skin)
        if not look.mannequin:
            head.ball((side * 0.031, 0.08, 0.008), (0.014, 0.008, 0.007), _DARK)


def _hair(head: Pen, chest: Pen, look: Look) -> None:
    if look.hairstyle == "bald" or look.headwear == "hood":
        return
    extra = look.hair_m
    radii = (0.078 + extra, 0.1 + 0.8 * extra, 0.08 + 0.7 * extra)
    head.at(0, -0.012 - 0.5 * extra, 0.037, pitch=-0.45).ball((0, 0, 0), radii, look.hair)
    match look.hairstyle:
        case "bob":
            head.ball((0, -0.028, -0.02), (0.089 + extra, 0.088 + extra, 0.115), look.hair)
        case "long":
            head.rod((0, -0.045, -0.17), (0, -0.022, 0.035), (0.098 + 1.5 * extra, 0.08 + extra), look.hair, 0.88)
            chest.ball((0, -0.085 - look.padding_m, 0.22), (0.115, 0.06, 0.16), look.hair)
        case "ponytail":
            head.limb((0, -0.135, -0.15), (0, -0.118, 0.04), (0.02, 0.035), look.hair)
        case "bun":
            head.ball((0, -0.09, 0.095), (0.048, 0.048, 0.045), look.hair)


def _headwear(head: Pen, look: Look) -> None:
    extra = look.hair_m
    match look.headwear:
        case "cap":
            head.ball((0, -0.006, 0.055), (0.085 + extra, 0.105 + extra, 0.072 + extra), look.extras)
            head.ball((0, 0.11, 0.04), (0.075, 0.075, 0.012), look.extras)
        case "beanie":
            head.ball((0, -0.015, 0.06), (0.085 + extra, 0.103 + extra, 0.09 + extra), look.extras)
        case "hat":
            head.rod((0, -0.005, 0.05), (0, -0.005, 0.135 + extra), (0.09 + extra, 0.075), look.extras, 1.15)
            head.ball((0, 0, 0.055), (0.15, 0.17, 0.014), look.extras)
        case "hood":
            head.ball((0, -0.03, 0.01), (0.105, 0.118, 0.135), look.top)
            head.rod((0, -0.035, -0.18), (0, -0.03, -0.02), (0.125, 0.098), look.top, 0.85)


def _load(ground: Pen, waist: Pen, chest: Pen, look: Look, deep: float) -> None:
    match look.load:
        case "backpack":
            chest.ball((0, -deep - 0.06, 0.03), (0.165, 0.125, 0.245), look.extras)
            chest.box((0, -deep - 0.06, -0.05), (0.135, 0.09, 0.14), look.extras)
        case "box":
            waist.box((0, deep + 0.19, 0.29), (0.2, 0.16, 0.14), Finish((0.35, 0.52, 0.68)))
        case "trolley":
            ground.rod((-0.26, 0.42, 1.06), (0.26, 0.42, 1.06), (0.018, 0.018), look.extras)
            ground.box((0, 0.82, 0.72), (0.25, 0.34, 0.18), METAL._replace(infrared=0.08))
            ground.box((0.04, 0.8, 0.9), (0.14, 0.2, 0.1), look.extras)
            ground.box((0, 0.8, 0.14), (0.23, 0.34, 0.02), METAL)
            for x in (-0.24, 0.24):
                ground.rod((x, 0.55, 0), (x, 0.42, 1.06), (0.014, 0.014), METAL)
