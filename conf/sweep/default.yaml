metric: hota    # ranks the jobs: hota, idf1, mota or break_even
