line_margin_m: 0.3        # somebody this far from a line is clearly on one side of it
walker_margin_m: 0.1      # enough where somebody appears or vanishes in mid-stride, or well past the line's end
stride_s: 1.0             # mid-stride is within this time of being clear; a longer time without a row is vanishing
longest_hole_s: 600       # a line forgets on which side somebody was after this long without a row
zone_margin_m: 0.3        # a visit ends once somebody is this far outside the zone
shortest_visit_s: 1.0     # less time in a zone is no visit
heat_cell_m: 0.2
period_s: null            # of the tables over time; it must divide an hour. null takes an hour, or less for short runs
include_static: false     # count tracks that never moved too: mannequins, and clerks who stay seated
site_as_tracked: false    # count each run with the site that it saved, and not with its site file as that is now
