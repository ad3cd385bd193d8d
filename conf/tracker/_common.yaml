min_score: 0.0            # a detection above this is a person, and can start a track
speed_m_s: 1.0            # the spread of people's speeds along one axis
static_radius_m: 0.5      # a track that never gets farther from its start is static
