"""Which station a source needs. A rig's code loads only for a rig."""

from importlib import import_module
from typing import cast

from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.geometry.site import Site
from rgbdgpu.pipeline.depth_camera import DepthCamera
from rgbdgpu.pipeline.observer import Station
from rgbdgpu.sources import DepthSource, Source


def station_for(source: Source, site: Site, origin: object, settings: Settings, backend: Backend) -> Station:
    """`origin` is where the site comes from."""
    if hasattr(source, "camera"):
        return DepthCamera(cast(DepthSource, source), site, origin, settings, backend)
    if hasattr(source, "recordings"):
        return import_module("rgbdgpu.pipeline.depth_rig").DepthRigStation(source, site, settings, backend)
    return import_module("rgbdgpu.pipeline.color_rig").ColorRigStation(source, site, settings, backend)
