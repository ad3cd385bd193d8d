enabled: true     # false: `live` serves no page
port: 8765        # on 127.0.0.1; if it is taken, or 0, any free one is used
trail_s: 6.0      # how far back each person's trail reaches
view_fps: 8.0     # the most depth pictures drawn in a second, however many browsers look
far_m: 6.0        # a head in view beyond this depth is marked as far: it is found less surely
