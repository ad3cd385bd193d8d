"""A patterned room with a table and a tall shelf, and a camera to film it with."""

import cv2
import numpy as np
import open3d

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh import Mesh

LENS = Lens(width=240, height=180, fx=190, fy=190, cx=119.5, cy=89.5)
HEIGHT_M = 1.5
TABLE, SHELF = ((-0.6, 0.6, 0), (0.6, 1.5, 0.8)), ((1.4, 1.0, 0), (2.0, 1.8, 2.2))


def box(low, high):
    """Vertices and triangles that face outwards."""
    made = open3d.geometry.TriangleMesh.create_box(*np.subtract(high, low)).translate(low)
    return np.array(made.vertices), np.array(made.triangles)


def hollow(low, high):
    vertices, triangles = box(low, high)
    return vertices, triangles[:, ::-1]


def joined(*parts):
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in parts])
    return np.vstack([part[0] for part in parts]), np.vstack([part[1] + starts[at] for at, part in enumerate(parts)])


def room():
    return joined(hollow((-3, -2.5, 0), (3, 2.6, 2.7)), box(*TABLE), box(*SHELF))


def looking(eye, target):
    """Camera-to-world."""
    ahead = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    return np.vstack([np.stack([right, np.cross(ahead, right), ahead, eye], axis=1), (0, 0, 0, 1)])


def walk(frames=14):
    angles = np.linspace(-0.6, 0.6, frames)
    return np.array([looking((2.6 * np.sin(at), 1 - 2.6 * np.cos(at), HEIGHT_M), (at, 1, 0.3)) for at in angles])


def film(poses, lens=LENS, pattern=0):
    """Colour images, and depth in mm."""
    mesh, rays, frames = Mesh(*room()), lens.rays(), []
    lengths = np.linalg.norm(rays, axis=-1)
    noise = np.random.default_rng(pattern).random((256, 256), np.float32)
    for pose in poses:
        directions = rays / lengths[..., None] @ pose[:3, :3].T
        reach_m = mesh.reach_m(pose[:3, 3], directions)
        points_m = pose[:3, 3] + directions * np.nan_to_num(reach_m, posinf=0)[..., None]
        u, v = np.moveaxis((points_m @ [[1, 0.3], [-0.3, 1], [0.7, 0.8]] + 7).astype(np.float32), -1, 0)
        grey = sum(cv2.remap(noise, k * u, k * v, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP) for k in (4, 14))
        image = cv2.cvtColor((127 * grey).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)
        frames.append((image, np.rint(1000 * np.nan_to_num(reach_m / lengths, posinf=0)).astype(np.uint16)))
    return frames


def save_images(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number}.png"), image)


def save_scan(folder, images, lens=LENS):
    save_images(folder / "images", images)
    np.savetxt(folder / "K.txt", [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    return folder


def save_rgbd(folder, frames, color=True):
    save_images(folder / "depth", [depth for _, depth in frames])
    if color:
        save_images(folder / "color", [image for image, _ in frames])
    depth = LENS.model_dump(mode="json", exclude_defaults=True) | {"unit_m": 0.001}
    (folder / "camera.yaml").write_text(f"fps: 4\ndepth: {depth}\n")
    return folder
