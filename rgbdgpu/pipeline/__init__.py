"""The one loop, from a source's blocks to a run, with a front end for each kind of source."""
