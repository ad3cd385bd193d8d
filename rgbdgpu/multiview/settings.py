"""`conf/multiview/default.yaml` states and explains these settings."""

from rgbdgpu.schema import Schema


class MultiviewSettings(Schema):
    pass
