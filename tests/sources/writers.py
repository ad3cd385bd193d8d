"""The same captures in every format. Bags come from the writers of rosbags, which the reader does not share."""

import json
from collections import namedtuple
from datetime import UTC, datetime

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from rgbdgpu.core.files import write_yaml
from rgbdgpu.simulate import MkvWriter
from rgbdgpu.simulate.cameras import azure_kinect_camera

Capture = namedtuple("Capture", "time_s depth jpeg")
START = datetime(2026, 3, 1, 8, tzinfo=UTC)
BAGS = ("ros1", "ros1-lz4", "db3", "mcap", "mcap-zstd")
TIMED = ("mkv", "tum", *BAGS)
FORMATS = ("folder", "open3d", *TIMED)
_KINECT = azure_kinect_camera(10)
CAMERA = _KINECT.replace(depth=_KINECT.depth.shrunk(2), color=_KINECT.color.shrunk(8))
REGISTERED = CAMERA.replace(depth=CAMERA.depth.replace(distortion=(), max_radius=None), color=None)
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))


def jpeg(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


def numbered(count, camera=CAMERA):
    """Capture k has the depth 2000 + k and the grey 4 k. Some noise keeps compression from making it tiny."""
    depth, color = camera.depth, camera.color_lens
    noise = np.zeros((count, depth.height, depth.width), np.uint16)
    noise[:, 1:12] = np.random.default_rng(0).integers(0, 999, noise[:, 1:12].shape)
    return [
        Capture(
            k / camera.fps,
            noise[k] + (2000 + k),
            jpeg(np.full((color.height, color.width, 3), 4 * k % 256, np.uint8)),
        )
        for k in range(count)
    ]


def numbers(frame):
    """Which captures a frame's depth and colour come from."""
    color = frame.load_color(8)
    return int(frame.depth[0, 0]) - 2000, None if color is None else round(color[0, 0, 0] / 4)


def camera_of(kind):
    return REGISTERED if kind == "open3d" else CAMERA


def write(kind, folder, captures, camera=None):
    """Gives the recording's path."""
    camera, path = camera or camera_of(kind), folder / "shop"
    if kind == "mkv":
        with MkvWriter(folder / "shop.mkv", camera, START) as mkv:
            for capture in captures:
                mkv.write(*capture)
        return folder / "shop.mkv"
    if kind.partition("-")[0] in BAGS:
        with BagWriter(kind, folder) as bag:
            bag.calibrate(camera)
            for capture in captures:
                bag.capture(capture)
        return bag.path
    colors = {"folder": "color", "open3d": "image", "tum": "rgb"}[kind]
    lists = {"depth": ["# depth maps"], colors: ["# color images"]}
    for k, capture in enumerate(captures):
        png = None if capture.depth is None else cv2.imencode(".png", capture.depth)[1].tobytes()
        for part, name, data, late_s in (("depth", f"{k}.png", png, 0), (colors, f"{k}.jpg", capture.jpeg, 0.02)):
            (path / part).mkdir(parents=True, exist_ok=True)
            if data is not None:
                (path / part / name).write_bytes(data)
                lists[part].append(f"{START.timestamp() + capture.time_s + late_s:.6f} {part}/{name}")
    for part, lines in lists.items() if kind == "tum" else ():
        (path / f"{part}.txt").write_text("\n".join(lines) + "\n")
    if kind == "open3d":
        lens = camera.depth
        matrix = [lens.fx, 0, 0, 0, lens.fy, 0, lens.cx, lens.cy, 1]
        stated = {"width": lens.width, "height": lens.height, "intrinsic_matrix": matrix, "fps": camera.fps}
        (path / "intrinsic.json").write_text(json.dumps(stated, indent=1))
    else:
        write_yaml(path / "camera.yaml", camera.model_dump(mode="json", exclude_defaults=True))
    return path


class BagWriter:
    DEPTH, COLOR = "/camera/depth/image_raw", "/camera/color/image_raw/compressed"

    def __init__(self, kind, folder, name="shop"):
        storage, _, compression = kind.partition("-")
        self._ros1, self._connections, self._logged_ns = storage == "ros1", {}, round(START.timestamp()) * 10**9
        self._types, self.path = (ROS1, folder / f"{name}.bag") if self._ros1 else (ROS2, folder / name)
        if self._ros1:
            self._writer = rosbag1.Writer(self.path)
            if compression:
                self._writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
        else:
            plugin = rosbag2.StoragePlugin.MCAP if storage == "mcap" else rosbag2.StoragePlugin.SQLITE3
            self._writer = rosbag2.Writer(self.path, version=9, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode.MESSAGE if compression == "each" else rosbag2.CompressionMode.STORAGE
                self._writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def new(self, name, *values, **fields):
        return self._types.types[name.replace("/", "/msg/")](*values, **fields)

    def header(self, frame, time_s=0):
        seconds, ns = divmod(round(START.timestamp()) * 10**9 + round(time_s * 1e9), 10**9)
        return self.new("std_msgs/Header", *[0] * self._ros1, self.new("builtin_interfaces/Time", seconds, ns), frame)

    def send(self, topic, message, node="driver", trailer=b"", logged_s=None):
        kind = message.__msgtype__
        if (topic, node) not in self._connections:
            caller = {"callerid": node} if self._ros1 else {}
            self._connections[topic, node] = self._writer.add_connection(topic, kind, typestore=self._types, **caller)
        data = (self._types.serialize_ros1 if self._ros1 else self._types.serialize_cdr)(message, kind)
        self._logged_ns = self._logged_ns + 1000 if logged_s is None else round((START.timestamp() + logged_s) * 1e9)
        self._writer.write(self._connections[topic, node], self._logged_ns, bytes(data) + trailer)

    def image(self, topic, frame, time_s, array, encoding, size=None, **options):
        height, width = size or array.shape[:2]
        data, big = np.frombuffer(array.tobytes(), np.uint8), int(array.dtype.byteorder == ">")
        fields = (self.header(frame, time_s), height, width, encoding, big, array[0].nbytes, data)
        self.send(topic, self.new("sensor_msgs/Image", *fields), **options)

    def compressed(self, topic, frame, time_s, data, encoding="jpeg", **options):
        fields = (self.header(frame, time_s), encoding, np.frombuffer(data, np.uint8))
        self.send(topic, self.new("sensor_msgs/CompressedImage", *fields), **options)

    def capture(self, capture, **options):
        if capture.depth is not None:
            self.image(self.DEPTH, "depth", capture.time_s, capture.depth, "16UC1", **options)
        if capture.jpeg is not None:
            self.compressed(self.COLOR, "color", capture.time_s + 0.02, capture.jpeg)

    def lens(self, topic, lens, model="rational_polynomial", binning=(0, 0), region=(0, 0, 0, 0)):
        matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        rectified = np.c_[matrix * [[0.9, 1, 1], [1, 0.9, 1], [1, 1, 1]], np.zeros(3)]
        region = self.new("sensor_msgs/RegionOfInterest", *region, False)
        numbers = (lens.coefficients, matrix.ravel(), np.eye(3).ravel(), rectified.ravel(), *binning, region)
        self.send(topic, self.new("sensor_msgs/CameraInfo", self.header(""), lens.height, lens.width, model, *numbers))

    def transform(self, matrix):
        turn = self.new("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
        return self.new("geometry_msgs/Transform", self.new("geometry_msgs/Vector3", *matrix[:3, 3]), turn)

    def calibrate(self, camera):
        """Both lenses hang from a base that is turned and shifted."""
        self.lens("/camera/depth/camera_info", camera.depth)
        self.lens("/camera/color/camera_info", camera.color_lens)
        base_from_depth = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0.2], [0, -1, 0, 0.3], [0, 0, 0, 1]])
        base_from_color = base_from_depth @ np.linalg.inv(camera.color_lens.color_from_depth)
        links = [
            self.new("geometry_msgs/TransformStamped", self.header("base"), child, self.transform(matrix))
            for child, matrix in (("depth", base_from_depth), ("color", base_from_color))
        ]
        self.send("/tf_static", self.new("tf2_msgs/TFMessage", links))
