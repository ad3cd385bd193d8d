tolerance_s: 2.0    # a tallied and a counted crossing match if they are at most this far apart
offset_s: null      # how far the tally's clock is ahead of the camera's; null searches for it
max_offset_s: 4000  # how far that search goes, each way: a forgotten summer time and some minutes
clock: auto         # what a time without a date is: wall (the time of day) or start (the time since the start)
clips: depth        # of disputed crossings: depth, color (which shows faces) or none
clip_s: 6.0         # the length of each
max_clips: 40       # on a page; if there are more disputes, the clips are spread over them
