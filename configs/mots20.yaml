# MOTS20 scores pedestrians only.
#   mots submit mots20 MOTS -o mots20.zip --config configs/mots20.yaml
classes: [person]
