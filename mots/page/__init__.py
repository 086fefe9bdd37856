"""The `html` format: one offline page with the overlay video, a timeline of tracks, counts and scores."""
