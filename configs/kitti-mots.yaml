# KITTI MOTS scores cars and pedestrians separately.
#   mots submit kitti-mots KITTI_MOTS -o kitti.zip --config configs/kitti-mots.yaml
classes: [car, person]
