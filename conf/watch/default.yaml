min_turn_deg: 1.0       # a camera that turns by less, and
min_shift_m: 0.05       # shifts by less, has not moved
max_shift_m: 0.5        # a longer shift is not believed: it is likelier that the furniture moved
max_blocked_share: 0.5  # a view of which more is lost is blocked; with 1, none ever is
hold_s: 1.5             # a blocked view or a slight motion must last this long
interval_s: 15          # between the alignments that find a slow sag
