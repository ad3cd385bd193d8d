"""What every other package builds on: blocks of frames, gaps, moves, schemas, errors and files."""
