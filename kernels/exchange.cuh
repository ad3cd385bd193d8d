// Two people on two cameras' bearings can be paired up in two ways, and the wrong way explains the images nearly as
// well. No move of one body leads from one pairing to the other.
#pragma once
#include "ellipsoid.cuh"

#define FARTHEST_EXCHANGE_M 3.f

// The body, moved along its bearing from `a` on to the bearing of `other` from `b`. False if they hardly cross.
DEVICE bool cross_bearings(const ViewModel& a, const ViewModel& b, const Body& other, Body& body) {
    const float ax = body.x_m - a.x_m, ay = body.y_m - a.y_m, bx = other.x_m - b.x_m, by = other.y_m - b.y_m;
    const float apart_x = b.x_m - a.x_m, apart_y = b.y_m - a.y_m, turn = ax * by - ay * bx;
    if (turn * turn < 0.0025f * (ax * ax + ay * ay) * (bx * bx + by * by) + 1e-6f) return false;
    const float along_a = (apart_x * by - apart_y * bx) / turn, along_b = (apart_x * ay - apart_y * ax) / turn;
    body.x_m = a.x_m + along_a * ax, body.y_m = a.y_m + along_a * ay;
    const float moved2 = (along_a - 1.f) * (along_a - 1.f) * (ax * ax + ay * ay);
    return along_a > 0.1f && along_b > 0.1f && moved2 < FARTHEST_EXCHANGE_M * FARTHEST_EXCHANGE_M;
}

// The floor that a unit of both bearings spans at this body: the move's Jacobian is a ratio of these.
DEVICE float floor_per_bearing(const ViewModel& a, const ViewModel& b, const Body& body) {
    const float ax = body.x_m - a.x_m, ay = body.y_m - a.y_m, bx = body.x_m - b.x_m, by = body.y_m - b.y_m;
    return (ax * ax + ay * ay) * (bx * bx + by * by) / fabsf(ax * by - ay * bx);
}
