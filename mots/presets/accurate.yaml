# DETR at three sizes, the largest mirrored, fused by a pixel vote; and SAM 2 on a larger input.
# Passes of one model share its mistakes, so each must be surer than DETR alone (0.9) before it counts.
detectors:
  - {name: default, input_pixels: 750000, confident_score: 0.965}
  - {name: default, input_pixels: 1000000, confident_score: 0.965}
  - {name: default, input_pixels: 1500000, confident_score: 0.965, flip: true}
segmenter:
  input_pixels: 1000000
fusion:
  vote_sharpness: 0
  min_confidence: 0.12  # three passes give three times the stray boxes
