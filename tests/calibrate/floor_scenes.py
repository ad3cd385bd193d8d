"""Rooms of boxes and ellipsoids with known poses, and real clips turned on their side."""

import numpy as np

from rgbdgpu.calibrate.floor.cloud import room_and_movers
from rgbdgpu.calibrate.floor.fit import NoFloor, choose_floor
from rgbdgpu.calibrate.floor.planes import find_planes
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Pose

LENS = DepthLens(width=128, height=96, fx=100, fy=100, cx=63.5, cy=47.5, unit_m=0.001)
RANGE_M = 8


def box(x_m, y_m, width_m, length_m, top_m, bottom_m=0.0):
    return (x_m - width_m / 2, y_m - length_m / 2, bottom_m), (x_m + width_m / 2, y_m + length_m / 2, top_m)


def person(x_m, y_m, height_m=1.75):
    """Legs, trunk and head, each a centre and three radii."""
    parts = (
        ((-0.1, 0, 0.45), (0.09, 0.1, 0.5)),
        ((0.1, 0, 0.45), (0.09, 0.1, 0.5)),
        ((0, 0, 1.15), (0.25, 0.16, 0.42)),
        ((0, 0, 1.63), (0.09, 0.1, 0.12)),
    )
    scale = height_m / 1.75
    return [(np.array(centre) * scale + (x_m, y_m, 0), np.array(radii) * scale) for centre, radii in parts]


def render(pose, room, boxes=(), people=(), yaw_deg=0.0, lens=LENS, seed=0):
    """One noisy depth image from inside the box `room`; the camera is above the origin."""
    cos, sin = np.cos(np.radians(yaw_deg)), np.sin(np.radians(yaw_deg))
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ pose.world_from_camera[:3, :3]
    rays = turn @ lens.rays().reshape(-1, 3).T + 1e-12
    eye = np.array([0, 0, pose.height_m])

    def span(corners):
        low, high = (np.array(corners) - eye)[:, :, None] / rays
        return np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)

    depth_m = span(room)[1]
    for enter, leave in map(span, boxes):
        depth_m = np.where((enter > 0) & (enter < leave), np.minimum(enter, depth_m), depth_m)
    for centre, radii in (part for body in people for part in body):
        ray, offset = rays / radii[:, None], (centre - eye) / radii
        square, along = (ray * ray).sum(axis=0), offset @ ray
        gap = along**2 - square * (offset @ offset - 1)
        enter = (along - np.sqrt(np.maximum(gap, 0))) / square
        depth_m = np.where((gap > 0) & (enter > 0), np.minimum(enter, depth_m), depth_m)

    rng = np.random.default_rng(seed)
    seen = (depth_m > 0.4) & (depth_m < RANGE_M) & (rng.random(depth_m.shape) > 0.02)
    depth_m += rng.normal(size=depth_m.shape) * (0.003 + 0.0012 * depth_m**2)
    return np.rint(np.where(seen, depth_m, 0) / lens.unit_m).astype(np.uint16).reshape(lens.height, lens.width)


def random_room(seed, frames=6):
    """Depth images of a corridor, an office or a shop, empty or crowded, and the pose, which has any roll."""
    rng = np.random.default_rng(seed)
    uniform = rng.uniform
    down_deg = uniform(0, 90)
    height_m = uniform(1.2, 3) if down_deg < 25 else uniform(2.2, 4)
    pose = Pose(height_m=height_m, down_deg=down_deg, roll_deg=uniform(-180, 180))
    corridor = rng.random() < 0.3
    left_m, right_m = uniform(0.5, 1.8, 2) if corridor else uniform(0.5, 5, 2)
    back_m, front_m = uniform(0.3, 3), uniform(6, 15) if corridor else uniform(3, 9)
    ceiling_m = max(2.5, height_m + uniform(0.1, 1))
    room = (-left_m, -back_m, 0), (right_m, front_m, ceiling_m)
    area_m2 = (left_m + right_m) * (back_m + front_m)

    def places(per_m2):
        spots = uniform((-left_m, -back_m), (right_m, front_m), (rng.poisson(per_m2 * area_m2), 2))
        return spots[np.hypot(*spots.T) > 1.3 * (height_m < 2.2)]

    boxes = []
    for x_m, y_m in places(uniform(0, 0.05 if corridor else 0.3)):
        size_m = rng.permutation([uniform(0.4, 1), uniform(0.6, 2)])
        counter, rack = [box(x_m, y_m, *size_m, uniform(0.4, 1.1))], [box(x_m, y_m, *size_m, uniform(1.3, 2))]
        table = [box(x_m, y_m, *size_m, 0.75, 0.7), box(x_m, y_m, 0.1, 0.1, 0.7)]
        boxes += (counter, rack, table)[rng.integers(3)]
    crowd_per_m2 = rng.choice([0, 0.05, 0.2, 0.6])
    yaw_deg = uniform(-15, 15) if corridor else uniform(-45, 45)
    depths = []
    for frame in range(rng.choice([1, frames, frames])):
        people = [person(x_m, y_m, uniform(1.5, 1.9)) for x_m, y_m in places(crowd_per_m2)]
        depths.append(render(pose, room, boxes, people, yaw_deg, seed=frame))
    return depths, pose


def turned(depths, lens, pose, quarters):
    """What the camera would give, and its pose, if it were turned about its axis by quarter turns."""
    up = pose.up
    for _ in range(quarters):
        depths = [np.ascontiguousarray(np.rot90(depth)) for depth in depths]
        size = {"width": lens.height, "height": lens.width}
        lens = lens.replace(**size, fx=lens.fy, fy=lens.fx, cx=lens.cy, cy=lens.width - 1 - lens.cx)
        up = np.array([up[1], -up[0], up[2]])
    return depths, lens, Pose.from_up(up, pose.height_m)


def find_floor(depths, lens, settings):
    """By the planes alone, as where nobody walks."""
    room, movers = room_and_movers(depths, lens)
    return choose_floor(find_planes(room), room, movers, settings)


def outcome(depths, lens, true, settings, height_m=0.06, angle_deg=1.5):
    try:
        found = find_floor(depths, lens, settings).pose
    except NoFloor:
        return "refused"
    close = abs(found.height_m - true.height_m) < height_m and found.up @ true.up > np.cos(np.radians(angle_deg))
    return "right" if close else "wrong"
