"""Small rigs whose images tell their own frame number."""

from fractions import Fraction

import av
import cv2
import numpy as np

from rgbdgpu.core.files import write_yaml

LENS = {"width": 96, "height": 64, "fx": 90.0, "fy": 92.0, "cx": 47.0, "cy": 32.5}
EYES_M = ((-4, -3, 3), (4, -3, 2.5), (0, 5, 3.5))


def looking(eye_m, target_m=(0, 0, 0)):
    """The rotation and the translation of an upright camera."""
    ahead = np.subtract(target_m, eye_m) / np.linalg.norm(np.subtract(target_m, eye_m))
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    rotation = np.array([right, np.cross(ahead, right), ahead])
    return rotation, -rotation @ eye_m


def inline(frames, eye_m, target_m=(0, 0, 0)):
    rotation, translation_m = looking(eye_m, target_m)
    return {
        "frames": frames,
        "lens": dict(LENS),
        "rotation": rotation.tolist(),
        "translation_m": translation_m.tolist(),
    }


def picture(number, size=(96, 64)):
    """Six upright bars hold the number's bits."""
    bars = np.array([[40 + 170 * (number >> bit & 1) for bit in range(6)]], np.uint8)
    return cv2.cvtColor(cv2.resize(bars, size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_GRAY2BGR)


def number_in(image):
    if image is None:
        return None
    middles = ((np.arange(6) + 0.5) * image.shape[1] / 6).astype(int)
    return int((image[len(image) // 2, middles, 1] > 125) @ (1 << np.arange(6)))


def numbers(frames):
    return [tuple(map(number_in, frame.images)) for frame in frames]


def write_folder(folder, frames, name="{:04d}.jpg".format, size=(96, 64)):
    folder.mkdir(parents=True, exist_ok=True)
    for number in frames:
        cv2.imwrite(str(folder / name(number)), picture(number, size))


def write_video(path, frames, fps=10, codec="libx264", picture=picture, turn_deg=0, **options):
    options |= {"mjpeg": {}, "libx264": {"g": "8", "bf": "2", "sc_threshold": "0"}}.get(
        codec, {"g": "8", "bf": "2", "sc_threshold": "1e9"}
    )
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, options)
        stream.width, stream.height, stream.pix_fmt = 96, 64, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if turn_deg:
            stream.set_display_rotation(turn_deg)
        for number in frames:
            frame = av.VideoFrame.from_ndarray(picture(number), "bgr24")
            frame.pts, frame.time_base = number, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def write_rig(folder, frames=("c0", "c1"), **keys):
    cameras = [inline(name, eye_m) for name, eye_m in zip(frames, EYES_M, strict=False)]
    write_yaml(folder / "rig.yaml", {"cameras": cameras} | keys)
    return folder
