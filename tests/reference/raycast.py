"""The twin of kernels/raycast.cu for one frame. It tries every solid on every ray, so it needs no bounds."""

import numpy as np

BOX, BALL, CONE = range(3)
NEAR_M, MISSED = np.float32(0.05), np.float32(-1e9)


def raycast(rays, solids, lamp, depth_m, ids, facing):
    """Gives the three images with the solids drawn over them."""
    x, y = rays
    for solid in solids:
        m, eye, taper = solid["unit_from_camera"].reshape(3, 3), solid["eye"][:, None, None], solid["taper"]
        d = np.array([row[0] * x + row[1] * y + row[2] for row in m])
        p = eye + d * solid["depth_m"]
        with np.errstate(all="ignore"):
            hit_m = solid["depth_m"] + (_enter_box, _enter_ball, _enter_cone)[solid["shape"]](p, d, taper)
            unit_normal = _unit_normal(solid["shape"], eye + d * hit_m, taper)
            normal = [_dot(column, unit_normal) for column in m.T]
            light = [lamp[0] - x * hit_m, lamp[1] - y * hit_m, lamp[2] - hit_m]
            cosine = _dot(normal, light) * _inverse(np.sqrt(_dot(normal, normal) * _dot(light, light)))
        nearer = (hit_m > NEAR_M) & (hit_m < depth_m)
        depth_m = np.where(nearer, hit_m, depth_m)
        ids = np.where(nearer, solid["id"], ids)
        facing = np.where(nearer, cosine, facing)
    return depth_m, ids, facing


def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _inverse(value):
    return 1 / np.where(value == 0, np.float32(1e-20), value)


def _enter_box(p, d, _):
    middle, half = -p * _inverse(d), np.abs(_inverse(d))
    enter, leave = (middle - half).max(axis=0), (middle + half).min(axis=0)
    return np.where(enter <= leave, enter, MISSED)


def _enter_quadric(a, b, c):
    discriminant = b * b - a * c
    return np.where(discriminant >= 0, (-b - np.sqrt(discriminant)) * _inverse(a), MISSED)


def _enter_ball(p, d, _):
    return _enter_quadric(_dot(d, d), _dot(p, d), _dot(p, p) - 1)


def _enter_cone(p, d, taper):
    slope = (taper - 1) / 2
    r, dr = 1 + slope * (p[2] + 1), slope * d[2]
    side = _enter_quadric(
        d[0] * d[0] + d[1] * d[1] - dr * dr, p[0] * d[0] + p[1] * d[1] - r * dr, p[0] * p[0] + p[1] * p[1] - r * r
    )
    z = _inverse(d[2])
    cap, cap_radius = -p[2] * z - np.abs(z), np.where(z > 0, np.float32(1), taper)
    q = p + d * cap
    on_cap = q[0] * q[0] + q[1] * q[1] <= cap_radius * cap_radius
    return np.where(on_cap, cap, np.where(np.abs(p[2] + d[2] * side) <= 1, side, MISSED))


def _unit_normal(shape, q, taper):
    axis = np.arange(3)[:, None, None]
    if shape == BALL:
        return q
    if shape == BOX:
        return q * (axis == np.abs(q).argmax(axis=0))
    slope = (taper - 1) / 2
    return np.where(np.abs(q[2]) > np.float32(0.999), q * (axis == 2), [q[0], q[1], -slope * (1 + slope * (q[2] + 1))])
