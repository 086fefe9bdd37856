"""The online associator: predict, match, update, and start and end tracks."""

import numpy as np

from mots.appearance.embedder import Embedder
from mots.classes import like_classes
from mots.masks import Size, areas_of, box_areas, box_intersections, intersections
from mots.structures import Detections, Frame, TrackedObject
from mots_associators.assignment import Pairs
from mots_associators.camera import CameraMotion
from mots_associators.depth import front_to_back
from mots_associators.identities import Identities
from mots_associators.kalman import Filters
from mots_associators.matching import Matcher
from mots_associators.propagation import propagate
from mots_associators.recent_views import RecentViews
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches, Track

_CONFIRMING_HITS = 3
_UNCONFIRMED_MISSES = 2
_MAX_LOST_TRACKS = 500  # bounds time and memory however many objects pass by


class OnlineAssociator:
    def __init__(self, settings: AssociatorSettings, embedder: Embedder, fps: float) -> None:
        self.settings, self._embedder = settings, embedder
        self.tracks: list[Track] = []
        self._filters, self._camera = Filters(settings.motion, fps), CameraMotion()
        self._matcher, self._identities = Matcher(settings), Identities(settings.identity)
        self._last_seconds: float | None = None
        self._image_size: Size | None = None
        self._last_id = 0
        self._recent_views = RecentViews(embedder, settings.appearance.reuse_seconds)
        self._key_tracks: dict[int, Track] = {}  # by the row of their detection in the last key frame
        self._key_is_familiar = np.zeros(0, bool)

    def update(self, detections: Detections, frame: Frame) -> list[TrackedObject]:
        self._predict(detections, frame)
        scene = Scene(frame, detections, list(self.tracks), self._filters, self._embedder, self._recent_views)
        objects = self._associate(scene) if detections.key_rows is None else self._follow(scene, detections.key_rows)
        self._last_seconds = frame.time_seconds
        return objects

    def _associate(self, scene: Scene) -> list[TrackedObject]:
        is_dormant = self._identities.dormant(scene)
        evidence, pairs = self._matcher.match(scene)
        # A dormant track competes for detections, but what it wins starts a young track that borrows its id.
        pairs = [(row, column) for row, column in pairs if not is_dormant[row]]
        familiarity = evidence[is_dormant].max(axis=0, initial=-np.inf)
        matches, missed = self._continue_tracks(scene, pairs)
        born = self._start_tracks(scene, pairs, is_returning=familiarity > 0)
        matches += born
        if young := [track for track in self.tracks if track.is_young]:
            self._identities.review(scene, evidence, matches, young, is_dormant)
        for track, column in born:
            if track.lender:
                self._filters.resume(self.tracks.index(track), self.tracks.index(track.lender), scene.measured[column])
        self._key_tracks = {column: track for track, column in matches}
        self._key_is_familiar = familiarity > self.settings.identity.wait_evidence
        seen = self._advance(scene, matches, self._key_is_familiar)
        lenders = {track.lender for track in young}
        searched = [row for row in missed if self.tracks[row].track_id and self.tracks[row] not in lenders]
        carried = propagate(scene, searched, [track.mask for track, _ in matches], self.settings.propagation)
        self._matcher.observe(scene, matches)
        self._retire(scene.frame.time_seconds)
        return front_to_back(seen) + front_to_back(carried)

    def _follow(self, scene: Scene, key_rows: np.ndarray) -> list[TrackedObject]:
        """Between key frames there is nothing to decide: each carried mask stays with the track that took it."""
        matches = [(self._key_tracks[row], i) for i, row in enumerate(key_rows.tolist()) if row in self._key_tracks]
        rows = {track: row for row, track in enumerate(self.tracks)}
        self._filters.correct([rows[track] for track, _ in matches], scene.measured[[i for _, i in matches]])
        return front_to_back(self._advance(scene, matches, self._key_is_familiar[key_rows]))

    def _predict(self, detections: Detections, frame: Frame) -> None:
        if self._last_seconds is not None:
            is_lost = np.array([track.misses > 0 for track in self.tracks], bool)
            self._filters.predict(frame.time_seconds - self._last_seconds, is_lost)
        size = (detections.image_size or self._image_size) if frame.image is None else frame.image.shape[:2]
        if size and self._image_size and size != self._image_size:
            self._filters.follow_camera(np.eye(2, 3) * np.divide(size, self._image_size)[::-1, None])
        self._image_size = size
        if frame.image is not None and self.settings.motion.camera:
            transform = self._camera.update(frame.image, detections.boxes_xyxy)
            if transform is not None:
                self._filters.follow_camera(transform)

    def _continue_tracks(self, scene: Scene, pairs: Pairs) -> tuple[Matches, list[int]]:
        """The matches, and the rows of the tracks that have none."""
        rows = [row for row, _ in pairs]
        self._filters.correct(rows, scene.measured[[column for _, column in pairs]])
        missed = sorted(set(range(len(self.tracks))).difference(rows))
        for row in missed:
            self.tracks[row].misses += 1
        return [(self.tracks[row], column) for row, column in pairs], missed

    def _start_tracks(self, scene: Scene, pairs: Pairs, is_returning: np.ndarray) -> Matches:
        life, detections, taken = self.settings.life, scene.detections, [column for _, column in pairs]
        is_new = is_returning | (scene.log_odds >= life.birth_log_odds)
        is_new[taken] = False
        if not is_new.any():
            return []
        new, old = detections[is_new], detections[taken]
        inside = (intersections(new.crops, old.crops) * like_classes(new.class_names, old.class_names)).sum(axis=1)
        is_whole = inside <= life.max_fragment_share * areas_of(new.crops)
        columns = np.flatnonzero(is_new)[is_whole | is_returning[is_new]].tolist()
        self._filters.add(scene.measured[columns], [row for row, _ in pairs if self.tracks[row].hits > 1])
        born = [(Track(detections.crops[column], scene.frame.time_seconds), column) for column in columns]
        self.tracks += [track for track, _ in born]
        return born

    def _advance(self, scene: Scene, matches: Matches, is_familiar: np.ndarray) -> list[TrackedObject]:
        """Gives each track its detection, confirms those that have earned it, and returns those to report."""
        life, found, now = self.settings.life, scene.detections, scene.frame.time_seconds
        scores, log_odds, reported = found.scores.tolist(), scene.log_odds.tolist(), []
        for track, i in matches:
            track.hit(found.crops[i], found.class_names[i], scores[i], log_odds[i], now, life.belief_rate)
            if track.belief < life.report_log_odds:
                continue
            if not track.track_id:
                can_wait = track.hits < _CONFIRMING_HITS and self._last_seconds is not None
                if can_wait and (is_familiar[i] or track.belief * track.hits < life.confirm_log_odds):
                    continue
                track.own_id = self._last_id = self._last_id + 1
            reported.append(track.report())
        return reported

    def _retire(self, now_seconds: float) -> None:
        absorbed = self._identities.come_of_age(self.tracks, now_seconds)
        lenders = {track.lender for track in self.tracks}
        lost = [row for row, track in enumerate(self.tracks) if track.misses and track not in lenders]
        if not lost or not self._image_size:
            return
        life, boxes = self.settings.life, self._filters.boxes_xyxy
        in_frame = box_intersections(boxes, np.array([[0, 0, *self._image_size[::-1]]]))[:, 0] / box_areas(boxes)

        def may_return(row: int) -> bool:
            track = self.tracks[row]
            if track in absorbed or (not track.track_id and track.misses > _UNCONFIRMED_MISSES):
                return False
            return (
                now_seconds - track.seen_seconds <= life.max_lost_seconds and in_frame[row] >= life.min_share_in_frame
            )

        waiting = sorted(filter(may_return, lost), key=lambda row: self.tracks[row].misses)[:_MAX_LOST_TRACKS]
        if len(waiting) < len(lost):
            kept = sorted(set(range(len(self.tracks))).difference(lost).union(waiting))
            self.tracks = [self.tracks[row] for row in kept]
            self._filters.keep(kept)
