# The default models, in int8 on smaller inputs, and on fewer key frames.
precision: int8
detectors:
  - {name: default, input_pixels: 590000}
segmenter:
  input_pixels: 450000
  object_px: 40
key_frames:
  max_seconds: 0.2
  max_motion: 0.05
  max_unexplained: 0.08
