"""Online associators: cues that weigh each pairing of a track with a detection, and the life cycle of tracks."""
