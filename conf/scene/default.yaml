seed: 0
every: null         # take every nth frame; null takes all of a folder of images, and the sharpest 4 a second of the rest
max_frames: 2000    # taken; each needs about 2 MB
side_px: 800        # larger frames are shrunk to this
keyframe_m: 0.15    # the camera moves this far, or turns as much, between depth maps
voxel_m: 0.04
max_range_m: 8.0    # what is seen farther off stays out of the mesh
seat_m: 0.6         # lower things are no exclusion, as people sit on them
margin_m: 0.15      # the walkable floor reaches this far over things, as people lean
motion:
  features: 2000    # the strongest of each frame
  lookalikes: 6     # frames from other times with which each is compared, to close loops
  min_share: 0.5    # of the frames, in the largest piece; a scan with less is refused
stereo:
  side_px: 280
  planes: 64
  partners: 4       # frames with which a keyframe is compared
  tolerance: 0.03   # two depths agree if they differ by less than this share
  min_agreeing: 2   # other depth maps
