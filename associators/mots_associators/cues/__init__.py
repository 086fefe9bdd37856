"""A cue is a callable `cue(scene, pairs)` that returns a tracks x detections matrix of evidence, in log-odds:
positive for "the same object", negative for "different ones", 0 for no opinion. Only the entries where the boolean
matrix `pairs` is true are read. The associator adds the cues up, each times its weight.

A class is built once per stream, and may name `settings` as a parameter. Three things are optional:

- `costly = True`: it is asked only about pairs still in doubt, and its evidence stays within about -1 to 1.
- `needs_image = True`: it is left out on frames that have no image.
- `observe(scene, matches)`: called after each frame with every (track, detection index), new tracks included.
"""
