"""An appearance model of your own. This one is just the colours of 8 x 8 pixel blocks.

mots run video.mp4 --set appearance.model=examples/custom_encoder.py:blocks
"""


def blocks(crops):
    """N x H x W x 3 RGB bytes to N x h x w x C features. A re-ID network may return N x C vectors instead."""
    count, height, width, _ = crops.shape
    return crops.reshape(count, height // 8, 8, width // 8, 8, 3).mean(axis=(2, 4)) - 128
