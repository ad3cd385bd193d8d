"""`conf/scene/default.yaml` states and explains these settings."""

from rgbdgpu.schema import Schema


class SceneSettings(Schema):
    pass
