# DETR-R50 boxes with SAM 2.1 tiny masks, and every cue. These are the settings' own defaults.
