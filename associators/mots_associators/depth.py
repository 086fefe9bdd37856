"""Which object is in front, and so gets the pixels that two masks share."""

from mots.masks import overlapping_pairs
from mots.structures import TrackedObject

_NESTED_IOM = 0.5


def front_to_back(objects: list[TrackedObject]) -> list[TrackedObject]:
    """Things stand on the ground, so the one that reaches lower in the frame is nearer. But a small mask that lies
    mostly inside a large one (a bag on a person) could not have been seen if it were behind."""
    nearness = [float(tracked.mask.box_xyxy[3]) for tracked in objects]
    if len({tracked.class_name for tracked in objects}) > 1:  # within a class, fusion has left no nested masks
        masks = [tracked.mask for tracked in objects]
        pairs = [(*sorted((i, j), key=lambda k: masks[k].area), shared) for i, j, shared in overlapping_pairs(masks)]
        for inner, outer, shared in sorted(pairs, key=lambda pair: -masks[pair[1]].area):
            if shared > _NESTED_IOM * masks[inner].area:
                nearness[inner] = max(nearness[inner], nearness[outer] + 0.5)
    return [objects[i] for i in sorted(range(len(objects)), key=lambda i: -nearness[i])]
