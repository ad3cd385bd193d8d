# Liu's detector as printed: crowns within half a torso's width, HOHD and head JHCH, and no model of the room.
defaults:
  - default
  - override /train@_global_.train: paper
  - _self_

model: paper
min_score: -2.0
min_separation_m: 0.0
points: {spacing_mrad: 0, min_height_m: 0.6, max_height_m: 2.05}  # above the crowns: a wall that is cut off has none
crowns: {radius_m: 0.25, radius_per_m: 0, headroom_m: 4, min_height_m: 0.6, max_height_m: 2.0, min_area_cm2: 0}
room: {bonus: 0}
appearance:
  {interval_s: 0, min_height_m: 0.6, max_height_m: 2.0, half_width_m: null, shades: hsv, black_value: 0, grey_saturation: 0}
