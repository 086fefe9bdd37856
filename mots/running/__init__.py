"""What makes a run safe to leave alone: checkpoints, orderly interruption, and many videos on many machines."""
