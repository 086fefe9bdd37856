"""The guide to a clip detector of your own. Copy this file, and put your model where `StandInVisTR` is.

A clip detector has the attribute `clip_frames`. It takes that many RGB uint8 images, or fewer at the end of a video,
and returns one `InstanceSequences`: each object's masks through the clip. Joining the clips is done for you.

    mots detectors examples/clip_detector.py:VisTRDetector                  # check it on a sample clip
    mots run examples/street.mp4 --detector examples/clip_detector.py:VisTRDetector
"""

import torch
from torch.nn.functional import interpolate

from mots.clips import InstanceSequences


class StandInVisTR(torch.nn.Module):
    """Has VisTR's shapes, but no weights: its three slots follow whatever is red, green and blue.

    It takes exactly T x 3 x H x W, and has one query for each slot in each frame, ordered frame by frame.
    """

    frames, slots = 8, 3

    def forward(self, clip):
        assert len(clip) == self.frames
        small = interpolate(clip, scale_factor=0.5, mode="area")
        others = torch.maximum(small.roll(1, dims=1), small.roll(2, dims=1))
        masks = (40 * (small - others - 0.15)).flatten(0, 1)
        seen = 6 * (masks > 0).flatten(1).any(dim=1).float() - 3
        return {"pred_logits": torch.stack([seen, -seen], dim=1)[None], "pred_masks": masks[None]}


class VisTRDetector:
    clip_frames = StandInVisTR.frames  # 36 for the published VisTR
    overlap_frames = 4  # optional: the frames that consecutive clips share; half a clip otherwise
    class_names = ("person",)  # optional: a mistyped --classes is then caught before any frame is read
    confident_score = 0.5  # optional: a weaker sequence can continue a track, but not start one

    def __init__(self, runtime):
        self.device = runtime.device
        self.model = StandInVisTR().to(self.device).eval()

    @torch.no_grad()
    def __call__(self, images):
        # VisTR takes a fixed number of frames, so a short clip is padded, and the padding's output is cut off below.
        padded = images + images[-1:] * (self.clip_frames - len(images))
        clip = torch.stack([torch.tensor(image) for image in padded]).to(self.device).permute(0, 3, 1, 2) / 255
        outputs = self.model(clip)

        def by_slot(queries):  # 1 x (frames * slots) x ... to slots x frames x ...
            return queries[0].unflatten(0, (self.clip_frames, -1))[: len(images)].transpose(0, 1)

        # The last class means "no object". An object is as sure as the frame that shows it best.
        scores, labels = by_slot(outputs["pred_logits"]).softmax(-1)[..., :-1].amax(dim=1).max(dim=-1)
        # Any iterable will do. With a generator, only one object's masks exist at full size at a time.
        masks = (
            interpolate(logits[None], images[0].shape[:2], mode="bilinear")[0] > 0
            for logits in by_slot(outputs["pred_masks"])
        )
        return InstanceSequences(masks, scores, [self.class_names[label] for label in labels])
