# Liu's detector as printed: crowns within half a torso's width, HOHD and head JHCH, and no model of the room.
defaults:
  - default
  - _self_

model: paper
min_score: -2.0
min_separation_m: 0.0
points: {spacing_mrad: 0, min_height_m: 0.6, max_height_m: 2.0}
crowns: {radius_m: 0.25, min_height_m: 0.6, max_height_m: 2.0, min_area_cm2: 0}
features:
  cell_m: 0.03
  head: {centred: false}
  head_jhch: {radius_m: 0.25, drop_m: 0.2, layers: 5, black_value: 45, grey_saturation: 0.15}
  shape: null
  outline: null
  place: null
  rooted: false
  views: 1
room: {bonus: 0}
appearance: {black_value: 0, grey_saturation: 0}
