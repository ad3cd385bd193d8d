"""The chain against answers that are known without it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.multiview.chain import CELL, Chains
from rgbdgpu.multiview.layout import Layout

NOBODY = np.zeros((0, 9), np.float32)


def changed(settings, prior=(), **chain):
    return settings.replace(prior=settings.prior.replace(**dict(prior)), chain=settings.chain.replace(**chain))


def blind_chains(layout, settings, cpu, crowding_nats=0):
    """The image term is off. Shapes are so narrow that none falls outside the limits."""
    prior = {"crowding_nats": crowding_nats, "leap_nats": 1000, "shorter_sd_m": 0.1, "radius_sd_m": 0.01}
    blind = changed(settings, prior, view_nats=0, chains=4, burn_in=50, samples=1000, moves_per_person=40)
    chains = Chains(layout, blind, cpu.lane())
    return lambda *rest: chains.run([np.ones(model.shape) for model in layout.view_models], *rest, seed=5)


def cells_for(layout, intensity):
    cells = np.zeros(layout.ground.possible.shape, CELL)
    cells["log_arrivals"] = np.log(intensity)
    return cells


@pytest.fixture(scope="module")
def coarse(views, site):
    return Layout(views[:2], site, None, 10)


@pytest.mark.parametrize("mean, lopsided", [(0.7, False), (4, False), (4, True)])
def test_without_images_the_number_of_people_is_the_prior_s_poisson(coarse, settings, cpu, mean, lopsided):
    x_m, y_m = coarse.ground.xy_m.transpose(2, 0, 1)
    intensity, birth_cells = np.exp(0.3 * x_m), np.exp(0.25 * y_m * lopsided)
    cells = cells_for(coarse, mean * intensity / intensity.sum())
    cardinality = blind_chains(coarse, settings, cpu)(
        NOBODY, cells, birth_cells + birth_cells.mean()
    ).cardinality.ravel()
    shares = np.bincount(cardinality, minlength=15)[:15] / len(cardinality)
    np.testing.assert_allclose(shares, stats.poisson(mean).pmf(np.arange(15)), atol=0.025)
    assert cardinality.mean() == pytest.approx(mean, rel=0.05)


def test_without_images_known_people_stay_by_their_odds_and_near_their_prediction(coarse, settings, cpu):
    stay = np.array([0.9, 0.7, 0.2])
    beliefs = np.array(
        [(x, 1, 1.7, 0.25, 0.3, 0.05, 0.05, 0.01, np.log(p / (1 - p))) for x, p in enumerate(stay)], "f4"
    )
    cells = cells_for(coarse, 1 / coarse.ground.possible.size)
    estimate = blind_chains(coarse, settings, cpu)(beliefs, cells, np.ones(cells.shape))
    expected = stats.poisson(1).pmf(np.arange(8))
    for p in stay:
        expected = np.convolve(expected, [1 - p, p])
    np.testing.assert_allclose(
        np.bincount(estimate.cardinality.ravel())[:7] / estimate.cardinality.size, expected[:7], atol=0.025
    )
    assert estimate.slots.tolist() == [0, 1]
    np.testing.assert_allclose(estimate.bodies, beliefs[:2, :4], atol=0.05)
    np.testing.assert_allclose(estimate.spread_m2, 0.3**2, rtol=0.15)


def test_the_penalties_keep_people_on_the_floor_and_apart(coarse, settings, cpu):
    """One cell of 20 cm is floor. It would hold five on average, but two bodies cannot share it."""
    cells = cells_for(coarse, 5.0)
    cells["floor_nats"] = -1e9
    cells["floor_nats"][20, 20] = 0
    birth_cells = (cells["floor_nats"] == 0) + 1 / cells.size
    cardinality = blind_chains(coarse, settings, cpu, crowding_nats=50)(NOBODY, cells, birth_cells).cardinality
    assert cardinality.max() == 1 and cardinality.mean() == pytest.approx(5 / 6, abs=0.03)


def traced(model, body):
    """Which pixels' rays meet the ellipsoid."""
    x_m, y_m, height_m, radius_m = body
    axes_m = np.array([radius_m, radius_m, height_m / 2])
    eye, rays = (model.view.position_m - (x_m, y_m, height_m / 2)) / axes_m, model.view.rays() / axes_m
    return (rays @ eye) ** 2 > (rays**2).sum(axis=-1) * (eye @ eye - 1)


@given(st.tuples(st.floats(-3.5, 3.5), st.floats(-3.5, 3.5), st.floats(1, 2.2), st.floats(0.15, 0.4)))
def test_a_silhouette_is_the_pixels_whose_rays_meet_the_ellipsoid(layout, settings, cpu, body):
    owners = Chains(layout, settings, cpu.lane()).paint(np.array([body]))
    for model, painted in zip(layout.view_models, owners, strict=True):
        assert ((painted == 0) != traced(model, body)).sum() <= 1


def test_the_nearer_body_and_the_mesh_hide_what_is_behind_them(views, site, settings, cpu):
    wall = Mesh(np.array([(-3, 0, 0), (3, 0, 0), (3, 0, 1.2), (-3, 0, 1.2)]), np.array([(0, 1, 2), (0, 2, 3)]))
    layout, far, near = Layout(views, site, wall, 45), (0.15, 0.6, 1.8, 0.3), (0, -0.6, 1.8, 0.3)
    south = layout.view_models[0]
    owners = Chains(layout, settings, cpu.lane()).paint(np.array([far, near]))[0]
    rays = south.view.rays()
    over_the_wall = 3 + 6 * rays[..., 2] / rays[..., 1] > 1.2
    expected = np.where(traced(south, near), 1, np.where(traced(south, far) & over_the_wall, 0, -1))
    assert (owners != expected).sum() <= 2 and (expected == 0).sum() > 20
    assert (traced(south, far) & (expected < 0)).sum() > 20


@pytest.mark.parametrize("count", [3, 12])
def test_ellipsoids_are_found_from_their_own_silhouettes(layout, settings, cpu, count):
    rng = np.random.default_rng(count)
    places_m = rng.permutation([(x, y) for x in np.arange(-1.8, 2, 1.2) for y in np.arange(-1.8, 2, 1.2)])[:count]
    bodies = np.c_[places_m + rng.uniform(-0.2, 0.2, (count, 2)), rng.uniform(1.6, 1.9, count), np.full(count, 0.26)]
    evidence = [
        model.weights * np.where(np.any([traced(model, body) for body in bodies], axis=0), 1, -1)
        for model in layout.view_models
    ]
    chains = Chains(layout, changed(settings, burn_in=200 * count, chains=4), cpu.lane())
    estimate = chains.run(evidence, NOBODY, cells_for(layout, 1e-4), layout.ground.watched, seed=1)
    apart_m = np.linalg.norm(estimate.bodies[:, None, :2] - bodies[:, :2], axis=-1)
    assert len(apart_m) == count and apart_m.min(axis=0).max() < 0.15
