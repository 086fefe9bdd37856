# DAVIS has no classes, and extra tracks cost nothing, so everything is tracked. `submit` keeps 20 tracks a video.
#   mots submit davis DAVIS -o davis.zip --config configs/davis.yaml
classes: null
