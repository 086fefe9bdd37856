"""The associator's settings. Evidence and costs are in log-odds; lengths are in sizes, the root of a box's area."""

from mots.settings import NonNegative, Positive, Settings, Share


class MotionSettings(Settings):
    position_noise: Positive = 0.075
    size_noise: Positive = 0.095
    """How far a measured centre, and a measured width or height, stray from the truth."""
    position_drift: NonNegative = 0.06
    size_drift: NonNegative = 0.06
    """How far they wander in a second, apart from any steady motion."""
    acceleration: Positive = 0.2
    size_acceleration: Positive = 0.3
    """How much their rates of change vary in a second."""
    speed_acceleration: NonNegative = 1.0
    """A further variation, as a share of the speed: perspective speeds up what is already fast."""
    perspective: NonNegative = 1.0
    """How far an object that grows, and so nears, is expected to speed up. At 2 it moves steadily in space."""
    border_slack: NonNegative = 0.2
    """The further uncertainty of a box that the frame's edge cuts."""
    initial_step: Positive = 0.19
    """How far a new object may move in a frame. Not per second, because a folder's true rate is often unknown."""
    vertical_share: Positive = 0.45
    """Vertical motion, relative to horizontal."""
    occlusion_edge: Share = 0.7
    """How far a sudden change of size is put down to occlusion, and its shift of the centre forgiven."""
    tail: Positive = 3.0
    """The degrees of freedom of the errors' t-distribution. Fewer forgive large errors more."""
    bias: float = 1.7
    size_weight: NonNegative = 0.85
    lost_cost: NonNegative = 0.5
    """Per e-fold of the time for which a track has been lost."""
    steady_course_cost: NonNegative = 2.0
    """The odds against a lost object having simply held its course."""
    camera: bool = True
    """Compensates for camera motion, given images."""


class OverlapSettings(Settings):
    level: Share = 0.25
    """The mask IoU that speaks neither for a pair nor against it."""
    fade_seconds: Positive = 1.0


class AppearanceCueSettings(Settings):
    """Levels run from 0, as similar as two different objects in this video, to 1, as similar as two views of one."""

    reid_level: float = 0.5
    reid_lost_level: float = 0.4
    reid_lost_gain: NonNegative = 0.5
    """How much more re-ID counts for a long-lost track, about which motion says little."""
    siamese_level: float = 0.45
    vector_level: float = 0.5
    refresh_seconds: NonNegative = 0.2
    """How often a track that is in no doubt is embedded, to keep its memory fresh."""
    reuse_seconds: NonNegative = 0.09
    """For this long, a view stands for a mask that has hardly moved."""
    memory_rate: Share = 0.15
    max_occlusion: Share = 0.3
    """A view of which a nearer object's box covers more than this hardly enters the memory."""
    adapt_levels: bool = True
    """Takes the levels from the video's own pairs."""
    adapt_head: bool = True
    """Fits the re-ID head to the video."""
    augment: bool = False
    """Also fits it to views with one side covered."""
    shrinkage: Positive = 4.0
    """More keeps the head closer to leaving the features as they are."""


class MatchingSettings(Settings):
    clear_margin: NonNegative = 4.0
    """A pair that leads every rival by this much is settled without asking the costly cues."""
    confidence_weight: NonNegative = 0.3
    weak_cost: NonNegative = 4.5
    """What a detection with a confidence under 0.5 pays to continue a track, in the second pass."""
    weak_seconds: NonNegative = 0.5
    """A track lost for longer needs a confident detection."""
    newcomer_cost: NonNegative = 0.6
    """Divided by the number of a track's detections."""
    incumbent_bonus: NonNegative = 1.0
    """Favours a track seen in the last frame over a lost one."""
    leap_sizes: NonNegative = 3.0
    leap_shape_iou: Share = 0.7
    """A track and a detection that are left over are joined up to this distance, if their shapes agree this well."""


class IdentitySettings(Settings):
    dormant_seconds: NonNegative = 0.22
    """A track that is lost for longer comes back only by lending its id to a young track."""
    young_seconds: NonNegative = 1.0
    """For this long, a young track may change its mind about which earlier track it is."""
    return_evidence: float = -0.5
    """The mean evidence at which it borrows an id."""
    revision_evidence: float = 1.0
    """The same, once it has been reported under an id of its own."""
    wait_evidence: float = -4.0
    """With more, a newcomer gets no id of its own before its third detection."""
    loyalty: NonNegative = 1.0
    """Favours the id that it already goes by."""
    claim_rate: Share = 0.1


class LifeSettings(Settings):
    birth_log_odds: float = 0.2
    max_fragment_share: Share = 0.15
    """A detection with more of its pixels inside tracked objects of its class starts no track."""
    confirm_log_odds: float = 1.5
    """A track is confirmed once its detections add up to this, and at the latest by its third."""
    belief_rate: Share = 0.3
    report_log_odds: float = -0.2
    """A track is reported while the running mean of its detections' log-odds is at least this."""
    max_lost_seconds: NonNegative = 8.0
    min_share_in_frame: Share = 0.3
    """A lost track retires once less of its predicted box than this is inside the frame."""


class PropagationSettings(Settings):
    max_seconds: NonNegative = 0.5
    """For how long a track that the detector misses is searched for, and its mask carried along. 0 turns it off."""
    retry_seconds: NonNegative = 0.09
    """How soon a search that failed is repeated."""
    min_similarity: Share = 0.75
    min_visible_share: Share = 0.5


class AssociatorSettings(Settings):
    cues: dict[str, NonNegative] = {"motion": 1, "class": 1, "overlap": 6, "reid": 13, "siamese": 3.5}  # noqa: RUF012
    """Each cue's weight, by its name or as `file.py:name`. 0 turns it off."""
    motion: MotionSettings = MotionSettings()
    overlap: OverlapSettings = OverlapSettings()
    appearance: AppearanceCueSettings = AppearanceCueSettings()
    matching: MatchingSettings = MatchingSettings()
    identity: IdentitySettings = IdentitySettings()
    life: LifeSettings = LifeSettings()
    propagation: PropagationSettings = PropagationSettings()
