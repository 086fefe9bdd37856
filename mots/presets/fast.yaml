# The default models, in int8 on smaller inputs, and on fewer key frames.
precision: int8
detectors:
  - {name: default, input_pixels: 590000, min_score: 0.7}
segmenter:
  input_pixels: 290000
  object_px: 48
key_frames:
  max_seconds: 0.24
  max_motion: 0.05
  max_unexplained: 0.08
