check: true           # refuse a calibration that the footage contradicts
refine: true          # correct an RGB-D rig's stated poses and clocks by the people whom its cameras share
frames: 12            # spread over the recording; the floor need be bare in only two of them
min_height_m: 1.0     # a plane nearer to the camera is a desk, a bed or a wrong depth unit
max_height_m: 8.0     # depth cameras see no farther
min_share: 0.015      # of the points, on the floor
max_residual_m: 0.03  # root mean square distance of those points from the plane
