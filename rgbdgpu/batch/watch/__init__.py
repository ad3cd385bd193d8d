"""`track --watch`: track what recorders put into a folder, for months."""
