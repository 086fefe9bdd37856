detectors:
- name: default
  confident_score: null
  flip: false
  scale: 1.0
segmenter:
  name: sam2
classes: null
device: auto
precision: auto
cuda_graphs: false
batch_frames: null
batch_videos: null
key_frames:
  max_seconds: null
  max_motion: 0.012
  max_unexplained: 0.015
  still_seconds: 1.0
fusion:
  measure: iom
  threshold: 0.6
  other_class_iou: 0.8
  min_confidence: 0.05
  consensus: true
  vote: true
  vote_sharpness: 2.0
appearance:
  model: timm/resnet18.a1_in1k
  colour: true
associator:
  name: default
  cues:
    motion: 1.0
    class: 1.0
    overlap: 6.0
    reid: 13.0
    siamese: 3.5
  motion:
    position_noise: 0.075
    size_noise: 0.095
    position_drift: 0.06
    size_drift: 0.06
    acceleration: 0.2
    size_acceleration: 0.3
    speed_acceleration: 1.0
    perspective: 1.0
    border_slack: 0.2
    initial_step: 0.19
    vertical_share: 0.45
    occlusion_edge: 0.7
    tail: 3.0
    bias: 1.7
    size_weight: 0.85
    lost_cost: 0.5
    steady_course_cost: 2.0
    camera: true
  overlap:
    level: 0.25
    fade_seconds: 1.0
  appearance:
    reid_level: 0.5
    reid_lost_level: 0.4
    reid_lost_gain: 0.5
    siamese_level: 0.45
    vector_level: 0.5
    refresh_seconds: 0.2
    reuse_seconds: 0.09
    memory_rate: 0.15
    max_occlusion: 0.3
    adapt_levels: true
    adapt_head: true
    augment: false
    shrinkage: 4.0
  matching:
    clear_margin: 4.0
    confidence_weight: 0.3
    weak_cost: 4.5
    weak_seconds: 0.5
    newcomer_cost: 0.6
    incumbent_bonus: 1.0
    leap_sizes: 3.0
    leap_shape_iou: 0.7
  identity:
    dormant_seconds: 0.22
    young_seconds: 1.0
    return_evidence: -0.5
    revision_evidence: 1.0
    wait_evidence: -4.0
    loyalty: 1.0
    claim_rate: 0.1
  life:
    birth_log_odds: 0.2
    max_fragment_share: 0.15
    confirm_log_odds: 1.5
    belief_rate: 0.3
    report_log_odds: -0.2
    max_lost_seconds: 8.0
    min_share_in_frame: 0.3
  propagation:
    max_seconds: 0.5
    retry_seconds: 0.09
    min_similarity: 0.75
    min_visible_share: 0.5
follower:
  name: sam2
refine:
  training:
    sample_seconds: 0.2
    within_frames: true
    between_tracklets: true
    shrinkage: 0.5
    labelled: []
  linking:
    split: true
    merge: true
    threshold: null
    max_gap_seconds: 10.0
    max_speed: 3.0
    rejoin_after_leaving: false
  filling:
    max_gap_seconds: 0.5
    carry_seconds: 1.0
    min_similarity: 0.6
    min_visible_share: 0.5
    mend_seconds: 0.8
    mend_share: 0.05
    flicker_seconds: 0.25
    blink_seconds: 2.0
