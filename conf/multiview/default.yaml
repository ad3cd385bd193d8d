seed: 0
person_px: 45             # images are scaled down until a typical person is this tall in them
least_nats: 4.0           # evidence that nobody else explains, for a detection's score of 0
sure_nats: 14.0           # and for a score of 1

background:
  samples: 40             # the first background comes from this many frames
  memory_s: 8.0           # how quickly it follows small changes
  absorb_s: 40.0          # how quickly it takes in a large change that is no person, such as a moved chair
  noise: 3.0              # of a pixel, in grey levels, before its own is learnt
  shadow: 0.10            # a pixel may darken by about twice this share before it counts as foreground
  tint: 0.025             # the same for a change of hue
  absence: 0.8            # how much a background pixel speaks against a person, where foreground speaks 1 for one
  slack: 1.0              # how much less it does so beside foreground, since nobody fills an ellipsoid

prior:
  height_m: 1.78          # of the ellipsoid, which is a little larger than the body that fills it
  shorter_sd_m: 0.2       # wide enough for children
  taller_sd_m: 0.1
  radius_m: 0.25
  radius_sd_m: 0.03
  crowding_nats: 30.0     # for two bodies in one place; it falls to 0 where they only touch
  furniture_nats: 15.0    # for standing where the mesh has something
  staying_nats: 8.0       # the most that past evidence adds to the odds that somebody is still there
  fading_nats_s: 1.5      # what those odds lose without new evidence
  swerve_m_s: 0.6         # how far people stray from a straight line
  leap_nats: 8.0          # the most that straying costs, so that somebody who was misplaced can be put right
  arrivals_per_m2_s: 0.003      # in an entrance
  emergers_per_m2_s: 0.00003    # elsewhere
  present_per_m2: 0.01    # in the first frame, and after a gap

chain:
  view_nats: 60.0         # the inverse temperature: what a typical person who fills the ellipsoid is worth in one view
  chains: 1               # the best gives the estimate; a GPU runs them at once, but a CPU does better with one long one
  burn_in: 16             # samples that are thrown away
  samples: 10
  moves_per_person: 24    # between two samples
