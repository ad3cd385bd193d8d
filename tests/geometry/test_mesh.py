import numpy as np
import open3d
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.mesh import Mesh, read_mesh, write_mesh
from tests.scene.rooms import box, hollow, joined, room

FREE_TABLE_SHELF_OUTSIDE = np.array([[-2, 0], [0, 1], [1.7, 1.4], [40, 0]])


def save(path, vertices, triangles):
    vectors = open3d.utility
    mesh = open3d.geometry.TriangleMesh(vectors.Vector3dVector(vertices), vectors.Vector3iVector(triangles.copy()))
    assert open3d.io.write_triangle_mesh(str(path), mesh.compute_triangle_normals())
    return path


def y_up(vertices):
    return vertices[:, [0, 2, 1]] * (1, 1, -1)


@pytest.mark.parametrize("name", ["a.ply", "a.PLY", "a.obj", "a.stl", "a.gltf"])
def test_each_format_gives_the_same_room(tmp_path, name):
    vertices_m, triangles = room()
    mesh = read_mesh(save(tmp_path / name, y_up(vertices_m) if ".gl" in name else vertices_m, triangles))
    assert mesh.blocks(FREE_TABLE_SHELF_OUTSIDE).tolist() == [False, True, True, False]
    assert mesh.hides(np.array([0, -1, 0.5]), np.array([[0, 2, 0.5], [0, 2, 1.7]])).tolist() == [True, False]


def test_faces_with_four_corners_are_not_lost(tmp_path):
    (tmp_path / "wall.obj").write_text("v 0 1 0\nv 2 1 0\nv 2 1 2\nv 0 1 2\nv 3 1 0\nf 1 2 3 4\nf 2 5 3\n")
    behind_m = np.array([[0.2, 1.1, 1.8], [1.8, 1.1, 0.2], [-1, 1.1, 1]])
    assert read_mesh(tmp_path / "wall.obj").hides(np.array([1, 0, 1.0]), behind_m).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda v: v * 1000, "would measure 6000"),
        (lambda v: v * 100, "would measure"),
        (lambda v: v / 0.0254, "would measure"),
        (lambda v: v / 1000, "would measure"),
        (y_up, "below the floor"),
        (lambda v: y_up(v - (0, 2.6, 0)), "on its side"),
        (lambda v: v - (0, 0, 1.5), "below the floor"),
        (lambda v: v + np.array([0, 0, 0.5]), "0.50 m above"),
        (lambda v: v + np.array([4e5, 5e6, 0]), "from the origin"),
        (lambda v: v * (1, 1, np.nan), "damaged"),
    ],
)
def test_a_mesh_that_is_not_in_the_world_frame_is_refused(tmp_path, change, told):
    vertices_m, triangles = room()
    write_mesh(tmp_path / "shop.ply", change(vertices_m), triangles)
    with pytest.raises(UserError, match=f"shop.ply: .*{told}"):
        read_mesh(tmp_path / "shop.ply")


@pytest.mark.parametrize(
    "parts", [[((0, 0, 0), (3, 0.5, 2.4))], [((0, 0, -0.4), (9, 7, 0))], [((0, 0, 2.2), (2, 0.1, 2.8))]]
)
def test_a_lone_shelf_a_slab_and_a_hanging_sign_are_accepted(tmp_path, parts):
    write_mesh(tmp_path / "part.ply", *joined(*(box(*part) for part in parts)))
    assert len(read_mesh(tmp_path / "part.ply").triangles) == 12


@pytest.mark.parametrize("suffix", [".ply", ".stl", ".gltf"])
@pytest.mark.parametrize("share", [0, 0.3, 0.95])
def test_a_file_that_is_cut_off_is_refused(tmp_path, suffix, share):
    path = save(tmp_path / f"shop{suffix}", *room())
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match="damaged"):
        read_mesh(path)


@pytest.mark.parametrize(
    ("vertices", "faces", "body", "told"),
    [
        (3, 1, "3 0 1 7", "damaged"),
        (3, 0, "", "point cloud"),
        (2_000_000_000, 1, "3 0 1 2", "damaged"),
        (3, 900_000_000, "3 0 1 2", "over the limit"),
    ],
)
def test_a_header_that_lies_is_refused(tmp_path, vertices, faces, body, told):
    columns = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"element vertex {vertices}\n{columns}element face {faces}\nproperty list uchar int vertex_indices\n"
    (tmp_path / "a.ply").write_text(f"ply\nformat ascii 1.0\n{header}end_header\n0 0 0\n1 0 0\n0 1 0\n{body}\n")
    with pytest.raises(UserError, match=told):
        read_mesh(tmp_path / "a.ply")


@settings(max_examples=8)
@given(st.floats(0.4, 4), st.floats(0.4, 4), st.floats(0.4, 2.9), st.floats(0, 3), st.booleans())
def test_a_solid_of_any_height_blocks_its_footprint_and_no_more(width_m, depth_m, height_m, turn, walls):
    half_m = np.array([width_m, depth_m]) / 2
    ground = hollow((-4, -4, 0), (4, 4, 3)) if walls else box((-4, -4, -0.1), (4, 4, 0))
    vertices_m, triangles = joined(ground, box((*-half_m, 0), (*half_m, height_m)))
    turned = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    vertices_m[:, :2] = vertices_m[:, :2] @ turned
    places_m = np.random.default_rng(0).uniform(-3.7, 3.7, (40, 50, 2))
    beyond_m = (np.abs(places_m) - half_m).max(axis=-1)

    blocked = Mesh(vertices_m, triangles).blocks(places_m @ turned)

    assert blocked[beyond_m < -0.08].all() and not blocked[beyond_m > 0.08].any()


def test_a_corridor_and_a_closed_back_room_are_not_solids():
    assert not Mesh(*hollow((0, 0, 0), (12, 1.4, 2.5))).blocks(np.array([6, 0.7]))
    rooms = Mesh(*joined(hollow((0, 0, 0), (9, 6, 2.5)), hollow((9.1, 0, 0), (12, 3, 2.5))))
    assert not rooms.blocks(np.array([[4, 3], [10.5, 1.5]])).any()


def test_a_noisy_scan_with_a_ceiling_holes_and_stray_scraps_keeps_its_floor_free():
    rng, vectors, (vertices_m, triangles) = np.random.default_rng(0), open3d.utility, room()
    fine = open3d.geometry.TriangleMesh(vectors.Vector3dVector(vertices_m), vectors.Vector3iVector(triangles))
    fine = fine.subdivide_midpoint(5)
    vertices_m, triangles = np.array(fine.vertices), np.array(fine.triangles)
    scan = vertices_m + rng.normal(0, 0.02, vertices_m.shape), triangles[rng.random(len(triangles)) < 0.8]
    scraps_m = np.array([(x, y, rng.uniform(0.4, 1.8)) for x in np.arange(-2.5, 2.6, 0.6) for y in (-2, -1, 0)])
    mesh = Mesh(*joined(scan, *(box(at_m - 0.04, at_m + 0.04) for at_m in scraps_m)))

    assert not mesh.blocks(scraps_m[:, :2]).any()
    assert not mesh.blocks(rng.uniform((-2.7, -2.2), (2.7, 0.4), (500, 2))).any()
    assert mesh.blocks(rng.uniform((1.5, 1.1), (1.9, 1.7), (100, 2))).all()
    assert mesh.blocks(rng.uniform((-0.5, 0.7), (0.5, 1.4), (100, 2))).all()
