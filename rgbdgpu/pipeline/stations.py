"""Which station a source needs. A rig's code loads only for a rig."""

from typing import cast

from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.site import Site
from rgbdgpu.pipeline.depth_camera import DepthCamera
from rgbdgpu.pipeline.observer import Station
from rgbdgpu.sources import DepthSource, Source


def station_for(source: Source, site: Site, origin: object, settings: Settings, backend: Backend) -> Station:
    """`origin` is where the site comes from."""
    if hasattr(source, "camera"):
        return DepthCamera(cast(DepthSource, source), site, origin, settings, backend)
    if site.camera:
        raise UserError(
            f"{origin}: has a 'camera', so it was drawn for one depth camera, in that camera's frame, and not for the "
            f"rig {source.path}; draw the rig's own with 'rgbdgpu site'"
        )
    from rgbdgpu.pipeline.color_rig import ColorRigStation
    from rgbdgpu.pipeline.depth_rig import DepthRigStation
    from rgbdgpu.sources.rig import ColorRig, DepthRig

    if isinstance(source, DepthRig):
        return DepthRigStation(source, site, settings, backend)
    return ColorRigStation(cast(ColorRig, source), site, settings, backend)
