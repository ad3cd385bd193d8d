"""`conf/page/default.yaml` states and explains these settings."""

from rgbdgpu.schema import Schema


class PageSettings(Schema):
    pass
