min_turn_deg: 1.0   # a camera that turns by less, and
min_shift_m: 0.05   # shifts by less, has not moved
max_shift_m: 0.5    # a longer shift is not believed: it is likelier that the furniture moved
interval_s: 15      # between the alignments that find a slow sag
