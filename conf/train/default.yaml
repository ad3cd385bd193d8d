seed: 0
shots: 13500              # simulated stills to learn from; 0 learns from your recordings alone
clutter_weight: 1         # how many times each non-person in the stills counts; more finds fewer people, more surely
recorded_frames: 800      # at most, spread over your own recordings
recorded_weight: 1        # how many times each sample from them counts beside the stills
rounds: 3                 # each looks at more of the shots, and keeps the non-people that the last model nearly took
c: 0.004                  # the SVM's C: higher fits the samples more closely
solver: auto              # cuml, sklearn, or auto: cuML where it and a GPU work
