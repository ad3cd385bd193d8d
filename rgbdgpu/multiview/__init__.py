"""People from several colour cameras: foreground, likelihood and a Markov chain."""
