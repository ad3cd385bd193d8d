device: kinect             # an Azure Kinect or an Orbbec Femto; or realsense
serial: null               # which camera; null takes the first that is free
depth_mode: nfov_unbinned  # a Kinect's; or nfov_2x2binned, wfov_2x2binned, wfov_unbinned
realsense_size: 848x480    # of a RealSense's depth
color: 720p                # or 1080p, 1536p (4:3, like the depth), none; a RealSense takes its nearest
fps: 30                    # or 15, 5; some RealSense cameras have 6 in place of 5
survey_s: 3.0              # the floor is looked for in frames spread over this time, before the first run
stall_s: 2.0               # a camera that sends no depth for this long is opened anew
retry_s: 0.5               # the wait before the first try; it doubles with each failure,
max_retry_s: 10.0          # up to this
save_s: 2.0                # between saves: the most that a crash can lose
