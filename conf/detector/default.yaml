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
  radius_m: 0.1           # little more than a head, so that a taller neighbour or a rack hides nobody
  radius_per_m: 0.026     # but at least this share of the distance, because depth is coarse far away
  headroom_m: 0.1         # what is farther above a head than this, such as a ceiling or a lintel, does not hide it
  min_height_m: 0.8
  max_height_m: 2.25      # below the points' limit, so that what that limit cuts off is no crown
  min_area_cm2: 40        # of surface where the head and neck would be; less is a speck, or flat

features: {}              # the model holds them; to train with others, state the changes here

room:
  bonus: 0.8              # added to the score of a head that is wholly in front of the static room
  interval_s: 0.5         # between the frames that update the room
  memory_s: 120           # what stands still this long is part of the room
  margin_m: 0.08          # "in front" means by more than margin_m + margin_per_m * depth
  margin_per_m: 0.03

appearance:
  interval_s: 0.125       # between the frames whose colour is decoded; 0 takes every frame
  min_score: 0.0          # colour is decoded only for frames with a head that scores this
  radius_m: 0.25
  min_height_m: 0.3
  max_height_m: 1.9
  layers: 5
  alpha_per_m: 0.2        # a point weighs exp(alpha * height)
  half_width_m: 0.2       # a point's weight falls to 0 this far to the side of the head; null weighs all alike
  shades: opponent        # brightness and two colour ratios, which bear changes of light; or hsv, as in the paper
  black_value: 45         # with hsv: darker pixels (of 255) are black, whatever their hue
  grey_saturation: 0.15   # with hsv: paler pixels are grey or white
