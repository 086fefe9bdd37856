# Part of the checkpoint format, so never edit it: the user's choices are laid over this before they are digested.
salt: 0.1.0
settings:
  detectors:
  - {name: default, confident_score: null, flip: false, scale: 1.0}
  segmenter: {name: sam2}
  classes: null
  device: auto
  precision: auto
  cuda_graphs: false
  batch_frames: null
  key_frames: {max_seconds: null, max_motion: 0.012, max_unexplained: 0.015}
  fusion: {measure: iom, threshold: 0.6, other_class_iou: 0.8, min_confidence: 0.05, consensus: true, vote: true,
    vote_sharpness: 2.0}
  appearance: {model: timm/resnet18.a1_in1k, colour: true}
  associator: {name: default}
  follower: {name: sam2}
  refine:
    training:
      sample_seconds: 0.2
      within_frames: true
      between_tracklets: true
      shrinkage: 0.5
      labelled: []
    linking: {split: true, merge: true, threshold: null, max_gap_seconds: 10.0, max_speed: 3.0, rejoin_after_leaving: false}
    filling: {max_gap_seconds: 0.5, carry_seconds: 1.0, min_similarity: 0.6, min_visible_share: 0.5, mend_seconds: 0.8,
      mend_share: 0.05, flicker_seconds: 0.25, blink_seconds: 1.0}
