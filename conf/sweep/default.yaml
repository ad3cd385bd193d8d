metric: null    # ranks the jobs: hota, idf1, mota, break_even or count_error; null is count_error with --tally, else hota
