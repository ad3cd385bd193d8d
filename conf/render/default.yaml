view: color     # color or depth; a frame without colour is shown as depth
height_px: 540  # of the camera view and the floor plan; the caption comes on top
trail_s: 3.0    # how far back each person's trail reaches
crf: 23         # H.264's rate factor, 1 to 51: lower is sharper and larger
start_s: 0      # the part of the run to show, in seconds from its start
end_s: null     # null is the run's end
