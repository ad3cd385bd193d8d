"""Where a camera hangs: the floor below it, whether it has moved, and whether several cameras agree."""
