"""Candidate heads: the crowns of a Point Ensemble Image, and the histograms round them."""

from typing import Any

import numpy as np

from rgbdgpu.compute import DeviceArray
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.detect.colors import Colors
from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.detect.settings import CrownSettings, FeatureSettings, mm

HEAD = struct_dtype("ensemble.cuh", "Head")


class Candidates:
    """Room for `capacity` a frame. `crown_count` tells when that was too little."""

    def __init__(self, ensemble: Ensemble, crowns: CrownSettings, features: FeatureSettings, capacity: int) -> None:
        self.ensemble, self.features, self.capacity = ensemble, features, capacity
        self._settings = crowns
        lane, frames = ensemble.lane, ensemble.batch_frames
        self._crowns = lane.empty((frames, capacity), np.int32)
        self.crown_count = lane.mirror((frames,), np.int32)
        self.heads = lane.mirror((frames, capacity), HEAD)
        self.head_count = lane.mirror((frames,), np.int32)
        self._length = features.length
        self.histograms = lane.empty((frames, capacity, self._length), np.float32)

    @property
    def arguments(self) -> dict[str, Any]:
        """What a kernel needs to visit the heads."""
        return {"heads": self.heads.device, "head_count": self.head_count.device, "capacity": self.capacity}

    def find(self) -> None:
        ensemble, settings, head = self.ensemble, self._settings, self.features.head
        crowns = {"crowns": self._crowns, "crown_count": self.crown_count.device}
        ensemble.launch("clear", blocks=1, words=1, counters=self.crown_count.device)
        ensemble.launch("clear", blocks=1, words=1, counters=self.head_count.device)
        ensemble.launch(
            "find_crowns",
            tops=ensemble.tops,
            floor_grid=ensemble.view.grid,
            radius_mm=mm(settings.radius_m),
            low_mm=mm(settings.min_height_m),
            high_mm=mm(settings.max_height_m),
            capacity=self.capacity,
            **crowns,
        )
        ensemble.launch(
            "locate_heads",
            **crowns,
            **ensemble.arguments,
            points=ensemble.points,
            order=ensemble.order,
            moved=ensemble.moved,
            camera_height_mm=ensemble.view.camera_height_mm,
            radius_mm=mm(head.radius_m),
            drop_mm=mm(head.drop_m),
            min_area_mm2=100 * settings.min_area_cm2,
            centred=head.centred,
            hidden_mm=mm(head.hidden_m),
            **self.arguments,
        )

    def describe(self, colors: Colors) -> None:
        """Fill in the histograms, end to end."""
        ensemble, features, offset = self.ensemble, self.features, 0

        def append(kernel: str, bin_count: int, **arguments: Any) -> None:
            nonlocal offset
            target = {"histograms": self.histograms, "length": self._length, "offset": offset}
            ensemble.launch(kernel, **self.arguments, **target, **arguments)
            offset += bin_count

        if hohd := features.hohd:
            append(
                "hohd",
                hohd.length,
                tops=ensemble.tops,
                floor_grid=ensemble.view.grid,
                radius_mm=mm(hohd.radius_m),
                drop_mm=mm(hohd.drop_m),
                bins=hohd.bins,
            )
        if jhch := features.head_jhch:
            append(
                "head_jhch",
                jhch.length,
                **ensemble.arguments,
                **colors.arguments,
                radius_mm=mm(jhch.radius_m),
                drop_mm=mm(jhch.drop_m),
                layers=jhch.layers,
                black_value=jhch.black_value,
                grey_saturation=jhch.grey_saturation,
            )
        if shape := features.shape:
            append(
                "shape_histogram",
                shape.length,
                **ensemble.arguments,
                radius_mm=mm(shape.radius_m),
                above_mm=mm(shape.above_m),
                below_mm=mm(shape.below_m),
                layers=shape.layers,
                along_bins=shape.along_bins,
                across_bins=shape.across_bins,
            )
        if outline := features.outline:
            append(
                "outline_histogram",
                outline.length,
                samples_mm=ensemble.samples_mm,
                to_samples=ensemble.view.to_samples,
                pane_mm=mm(outline.pane_m),
                rows_above=outline.rows_above,
                rows=outline.rows,
                columns=outline.columns,
                front_mm=mm(outline.front_m),
                behind_mm=mm(outline.behind_m),
                far_mm=mm(outline.far_m),
            )
        if place := features.place:
            append(
                "place_histogram",
                place.length,
                camera_height_mm=ensemble.view.camera_height_mm,
                first_height_mm=mm(place.first_height_m),
                height_step_mm=mm(place.height_step_m),
                height_bins=place.height_bins,
                range_step_mm=mm(place.range_step_m),
                range_bins=place.range_bins,
                total=place.total,
            )

    def apply(self, kernel: str, **arguments: Any) -> None:
        """Run a kernel that maps the histograms to features (`kernels/feature_map.cuh`)."""
        features = self.features
        mapping = {"length": self._length, "views": features.views, "rooted": features.rooted}
        self.ensemble.launch(kernel, **self.arguments, histograms=self.histograms, **mapping, **arguments)

    @property
    def feature_shape(self) -> tuple[int, int, int]:
        return self.ensemble.batch_frames, self.capacity, self.features.views * self.features.length

    def write_features(self, features: DeviceArray) -> None:
        self.apply("feature_map", features=features)
