# null takes the value from the recording. docs/recordings.md has the details.
start_time: null    # wall-clock time of the first frame, such as 2026-03-01T09:00:00+01:00
camera: null        # a camera.yaml to use instead of the recording's own calibration
fps: null
depth_unit_m: null  # metres in one step of a depth image
depth_topic: null   # in a bag
color_topic: null   # in a bag; none reads no colour
