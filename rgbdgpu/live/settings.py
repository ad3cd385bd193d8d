"""`conf/live/default.yaml` states and explains these settings."""

from rgbdgpu.schema import Schema


class LiveSettings(Schema):
    pass
