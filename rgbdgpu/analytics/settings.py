"""`conf/analytics/default.yaml` states and explains these settings."""

from rgbdgpu.schema import Schema


class AnalyticsSettings(Schema):
    pass
