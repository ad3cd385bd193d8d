"""All that needs a GPU, in one run, on data that it simulates."""
