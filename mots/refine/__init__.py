"""The offline step."""
