"""The offline step's settings. Lengths are in sizes, the root of a box's area."""

from typing import Annotated

from pydantic import Field

from mots.settings import NonNegative, Positive, Settings, Share


class LabelledVideo(Settings):
    source: str
    tracks: str
    """Its true tracks, as masks or boxes, in any format."""
    fps: Positive | None = None
    """For a source that has no rate."""


class TrainingSettings(Settings):
    sample_seconds: NonNegative = 0.2
    """How often each object is embedded."""
    within_frames: bool = True
    """Stage one: an augmented view is the same object, and another object in the frame is not."""
    between_tracklets: bool = True
    """Stage two: views of one tracklet are the same object, and tracklets that overlap in time are not."""
    shrinkage: Positive = 0.5
    """More keeps the trained head closer to leaving the features as they are."""
    labelled: list[LabelledVideo] = Field(default=[])
    """Their pairs count as much, all together, as the video's own."""


class LinkingSettings(Settings):
    split: bool = True
    merge: bool = True
    threshold: Annotated[float, Field(ge=0, le=2)] | None = None
    """The cosine distance at which clustering stops. Default: taken from the video's own histograms."""
    max_gap_seconds: NonNegative = 10.0
    """Tracklets further apart are joined only if the tracker had joined them."""
    max_speed: NonNegative = 3.0
    """In sizes a second: how fast a hidden object may stray from its course."""
    rejoin_after_leaving: bool = False
    """An object that left the frame gets its old id back. The benchmarks count it as a new object."""


class FillingSettings(Settings):
    max_gap_seconds: NonNegative = 0.5
    """Gaps up to this long are filled by interpolation."""
    carry_seconds: Annotated[float, Field(ge=0, le=10)] = 1.0
    """How far a mask is carried back from where its track begins or resumes, while the image still shows it."""
    min_similarity: Share = 0.6
    """The correlation of colours at which it still does."""
    min_visible_share: Share = 0.5
    """A filled mask is left out once other objects and the frame's edge leave less of it than this."""
    mend_seconds: NonNegative = 0.8
    """Each mask is compared with its track's masks this far before and after. 0 turns mending off."""
    mend_share: Share = 0.05
    """It is mended if its width or height falls short of their median by more than this share. A narrow mask
    must also lack a quarter of the median area."""
    flicker_seconds: NonNegative = 0.25
    """A track that is seen for less, in all, is dropped."""
    blink_seconds: NonNegative = 2.0
    """So is one that stays at one place, is mostly missing, and whose three or more appearances are this short on
    average."""


class RefineSettings(Settings):
    training: TrainingSettings = TrainingSettings()
    linking: LinkingSettings = LinkingSettings()
    filling: FillingSettings = FillingSettings()
