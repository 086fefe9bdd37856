"""The associator's settings. Evidence and costs are in log-odds; lengths are in object sizes, the root of a box's area."""

from mots.settings import NonNegative, Positive, Settings, Share


class MotionSettings(Settings):
    position_noise: Positive = 0.05
    size_noise: Positive = 0.08
    """How far a measured centre, and a measured width or height, stray from the truth."""
    position_drift: NonNegative = 0.1
    size_drift: NonNegative = 0.15
    """How far they wander in a second, apart from any steady motion."""
    acceleration: Positive = 0.5
    size_acceleration: Positive = 0.3
    """How much their rates of change vary in a second."""
    speed_acceleration: NonNegative = 0.5
    """A further variation, as a share of the speed: perspective speeds up what is already fast."""
    perspective: NonNegative = 1.0
    """How far an object that grows, and so nears, is expected to speed up. At 2 it moves steadily in space."""
    border_slack: NonNegative = 0.2
    """The further uncertainty of a box that the frame's edge cuts."""
    initial_speed: Positive = 3.0
    """How fast a new object may be moving, per second."""
    vertical_share: Positive = 0.5
    """Vertical motion, relative to horizontal."""
    occlusion_edge: Share = 0.75
    """How far a sudden change of size is put down to occlusion, and its shift of the centre forgiven."""
    tail: Positive = 3.0
    """The degrees of freedom of the errors' t-distribution. Fewer forgive large errors more."""
    bias: float = 2.0
    size_weight: NonNegative = 1.0
    lost_cost: NonNegative = 0.5
    """Per e-fold of the time for which a track has been lost."""
    steady_course_cost: NonNegative = 3.0
    """The odds against a lost object having simply held its course."""
    camera: bool = True
    """Compensates for camera motion, given images."""


class OverlapSettings(Settings):
    level: Share = 0.3
    """The mask IoU that speaks neither for a pair nor against it."""
    fade_seconds: Positive = 1.0


class AppearanceCueSettings(Settings):
    """Levels run from 0, as similar as two different objects in this video, to 1, as similar as two views of one."""

    reid_level: float = 0.45
    reid_lost_level: float = 0.4
    reid_lost_gain: NonNegative = 0.5
    """How much more re-ID counts for a long-lost track, about which motion says little."""
    siamese_level: float = 0.5
    vector_level: float = 0.5
    refresh_seconds: NonNegative = 0.2
    """How often a track that is in no doubt is embedded, to keep its memory fresh."""
    memory_rate: Share = 0.2
    max_occlusion: Share = 0.3
    """A view of which a nearer object's box covers more than this hardly enters the memory."""
    adapt_levels: bool = True
    """Takes the levels from the video's own pairs."""
    adapt_head: bool = True
    """Fits the re-ID head to the video."""
    augment: bool = True
    """Also fits it to views with one side covered."""
    shrinkage: Positive = 0.3


class MatchingSettings(Settings):
    clear_margin: NonNegative = 4.0
    """A pair that leads every rival by this much is settled without asking the costly cues."""
    confidence_weight: NonNegative = 0.3
    weak_cost: NonNegative = 6.0
    """What a detection with a confidence under 0.5 pays to continue a track, in the second pass."""
    weak_lead: float = 0.0
    weak_seconds: NonNegative = 0.5
    """A track lost for longer needs a confident detection."""
    newcomer_cost: NonNegative = 0.5
    """Divided by the number of a track's detections."""
    incumbent_bonus: NonNegative = 1.0
    """Favours a track seen in the last frame over a lost one."""
    leap_sizes: NonNegative = 3.0
    leap_shape_iou: Share = 0.7
    """A track and a detection that are left over are joined up to this distance, if their shapes agree this well."""
    reunion_seconds: NonNegative = 1.0
    """For this long, a new track can still turn out to be a lost one."""
    reunion_evidence: float = 2.0
    unconfirmed_reunion_evidence: float = -1.0


class LifeSettings(Settings):
    birth_log_odds: float = 0.0
    max_fragment_share: Share = 0.15
    """A detection with more of its pixels inside tracked objects of its class starts no track."""
    confirm_log_odds: float = 2.0
    """A track is confirmed once its detections add up to this, and at the latest by its third."""
    wait_evidence: float = -3.0
    """A newcomer with this much evidence of being a lost track waits for its third detection."""
    belief_rate: Share = 0.5
    report_log_odds: float = 0.0
    """A track is reported while the running mean of its detections' log-odds is at least this."""
    max_lost_seconds: NonNegative = 8.0
    min_share_in_frame: Share = 0.3
    """A lost track retires once less of its predicted box than this is inside the frame."""


class PropagationSettings(Settings):
    max_seconds: NonNegative = 0.3
    """For how long a track that the detector misses is searched for, and its mask carried along. 0 turns it off."""
    min_similarity: Share = 0.7
    min_visible_share: Share = 0.4


class AssociatorSettings(Settings):
    cues: dict[str, NonNegative] = {"motion": 1, "class": 1, "overlap": 3, "reid": 8, "siamese": 3}  # noqa: RUF012
    """Each cue's weight, by its name or as `file.py:name`. 0 turns it off."""
    motion: MotionSettings = MotionSettings()
    overlap: OverlapSettings = OverlapSettings()
    appearance: AppearanceCueSettings = AppearanceCueSettings()
    matching: MatchingSettings = MatchingSettings()
    life: LifeSettings = LifeSettings()
    propagation: PropagationSettings = PropagationSettings()
