line_margin_m: 0.3        # somebody this far from a line is clearly on one side of it
walker_margin_m: 0.1      # enough where somebody appears or vanishes in mid-stride, or well past the line's end
stride_s: 1.0             # mid-stride is within this time of being clear; a longer time without a row is vanishing
longest_hole_s: 600       # a line forgets on which side somebody was after this long without a row
zone_margin_m: 0.3        # a visit ends once somebody is this far outside the zone
shortest_visit_s: 1.0     # less time in a zone is no visit
staff_s: 5.0              # this long in staff zones, or half of one's time in view, makes somebody staff
child_height_m: 1.45      # whoever stands less tall is a child
group_gap_s: 3.0          # companions come into view within this time of each other
group_distance_m: 1.2     # and walk within this distance
shortest_stop_s: 1.5      # who stands for less time in a queue or at a till is walking through
shortest_wait_s: 5.0      # who stands for less time in a queue and leaves unserved never joined it
heat_cell_m: 0.2
period_s: null            # of the tables over time; it must divide an hour. null takes an hour, or less for short runs
include_static: false     # count tracks that never moved too: mannequins, and clerks who stay seated
site_as_tracked: false    # count each run with the site that it saved, and not with its site file as that is now
