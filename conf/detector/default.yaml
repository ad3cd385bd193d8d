model: default            # "default", "paper", or the path of a file from `rgbdgpu train`
min_score: -1.0           # near misses are kept down to this score; above 0 the SVM says person
min_separation_m: 0.3     # of two heads closer than this, the better one stays

points:
  spacing_mrad: 5.2       # angle between depth samples: 2 cm at 4 m, every third pixel of a Kinect v1; 0 takes all
  max_depth_m: 8.0
  max_step: 0.03          # a pixel is flying if its neighbours differ by more than this share of its depth
  min_height_m: 0.3
  max_height_m: 2.3

crowns:
  radius_m: 0.12          # little more than a head, so that a taller neighbour or a rack hides nobody
  min_height_m: 0.85
  max_height_m: 2.25      # below the points' limit, so that what that limit cuts off is no crown
  min_area_cm2: 40        # of surface where the head and neck would be; less is a speck

features:                 # a model records these and is refused with any others
  cell_m: 0.04
  head:
    centred: true         # describe the middle of the head, not its highest point
    radius_m: 0.13
    drop_m: 0.18
    hidden_m: 0.05        # how far the middle lies behind the surface that is seen
  hohd: {radius_m: 0.25, drop_m: 0.45, bins: 15}
  head_jhch: null
  shape: {radius_m: 0.35, above_m: 0.14, below_m: 0.7, layers: 12, along_bins: 7, across_bins: 9}
  outline: {pane_m: 0.08, rows_above: 4, rows: 12, columns: 8, front_m: 0.25, behind_m: 0.15, far_m: 0.5}
  place: {first_height_m: 0.9, height_step_m: 0.15, height_bins: 9, range_step_m: 1.3, range_bins: 6, total: 9}
  rooted: true            # take each bin's square root
  views: 3                # sets of weights, from a level view to one from above

room:
  bonus: 0.6              # added to the score of a head that is wholly in front of the static room
  interval_s: 0.5         # between the frames that update the room
  memory_s: 120           # what stands still this long is part of the room
  margin_m: 0.08          # "in front" means by more than margin_m + margin_per_m * depth
  margin_per_m: 0.03

appearance:
  min_score: 0.0          # colour is decoded only for frames with a head that scores this
  radius_m: 0.25
  min_height_m: 0.6
  max_height_m: 2.0
  layers: 5
  alpha_per_m: 0.2        # a point weighs exp(alpha * height)
  black_value: 45         # darker pixels (of 255) are black, whatever their hue
  grey_saturation: 0.15   # paler pixels are grey or white
