# The two detectors of ReMOTS, fused as there: by IoM suppression alone.
#   mots run video.mp4 --config configs/remots.yaml \
#       --set detectors.0.python=envs/mmdet --set detectors.1.python=envs/detectron2
# docs/detectors.md says how to make those two environments.
detectors:
  - mmdet:cascade-mask-rcnn_x101-64x4d_fpn_ms-3x_coco
  - detectron2:Misc/cascade_mask_rcnn_X_152_32x8d_FPN_IN5k_gn_dconv
fusion:
  measure: iom
  consensus: false
  vote: false
