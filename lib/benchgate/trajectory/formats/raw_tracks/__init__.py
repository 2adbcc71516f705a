"""Raw tracks: finding a recording, reading its rows and cutting it into windows."""
