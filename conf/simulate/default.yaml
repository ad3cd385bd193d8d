scene: shop  # a random shop, or one of the named scenes in docs/simulation.md
seed: 0
rig: none  # one RGB-D camera; or several cameras, color or depth
cameras: 2  # of a rig
mesh: false  # write mesh.ply for one camera too; a rig always has it
duration_s: 20
fps: 15
people: 5  # in the shop at a time
mannequins: 0
fixtures: 30  # at most: those that would block an aisle are left out
sensor: structured_light  # or time_of_flight, azure_kinect (always, for an .mkv) or ideal
camera:
  height_m: 2.6
  down_deg: 30
  roll_deg: 0
color: true
light: 1.0  # 0 is darkness, which spoils only the colour
