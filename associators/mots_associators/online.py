"""The online associator: predict, match, update, and start and end tracks."""

import numpy as np

from mots.appearance.embedder import Embedder
from mots.classes import like_classes
from mots.masks import Size, areas_of, box_areas, box_intersections, intersections
from mots.structures import Detections, Frame, TrackedObject
from mots_associators.assignment import Pairs
from mots_associators.camera import CameraMotion
from mots_associators.depth import front_to_back
from mots_associators.kalman import Filters
from mots_associators.matching import Matcher
from mots_associators.propagation import propagate
from mots_associators.scene import Scene
from mots_associators.settings import AssociatorSettings
from mots_associators.track import Matches, Track

_CONFIRMING_HITS = 3
_UNCONFIRMED_MISSES = 2
_MAX_LOST_TRACKS = 500  # bounds time and memory however many objects pass by


class OnlineAssociator:
    def __init__(self, settings: AssociatorSettings, embedder: Embedder) -> None:
        self.settings, self._embedder = settings, embedder
        self.tracks: list[Track] = []
        self._filters, self._matcher, self._camera = Filters(settings.motion), Matcher(settings), CameraMotion()
        self._last_seconds: float | None = None
        self._image_size: Size | None = None
        self._last_id = 0

    def update(self, detections: Detections, frame: Frame) -> list[TrackedObject]:
        self._predict(detections, frame)
        scene = Scene(frame, detections, list(self.tracks), self._filters, self._embedder)
        pairs, familiar = self._match(scene)
        rows, columns = [row for row, _ in pairs], [column for _, column in pairs]
        self._filters.correct(rows, scene.measured[columns])
        matches = [(self.tracks[row], column) for row, column in pairs]
        missed = sorted(set(range(len(self.tracks))).difference(rows))
        for row in missed:
            self.tracks[row].misses += 1
        matches += self._start_tracks(scene, rows, columns)
        seen = self._advance(scene, matches, familiar)
        searched = [row for row in missed if self.tracks[row] is scene.tracks[row] and self.tracks[row].track_id]
        carried = propagate(scene, searched, [track.mask for track, _ in matches], self.settings.propagation)
        self._matcher.observe(scene, matches)
        self._retire(frame.time_seconds)
        self._last_seconds = frame.time_seconds
        return front_to_back(seen) + front_to_back(carried)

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

    def _match(self, scene: Scene) -> tuple[Pairs, np.ndarray]:
        """The pairs, and which detections resemble a track that is still lost."""
        if not scene.tracks or not len(scene.detections):
            return [], np.zeros(len(scene.detections), bool)
        evidence = self._matcher.weigh(scene)
        pairs = self._matcher.pair(scene, evidence)
        lost_evidence = self._matcher.lost_evidence(scene, evidence, pairs)
        for lost, young in self._matcher.reunions(scene, lost_evidence, pairs):
            # The old identity takes over the young track's filter, and the young track is left to retire.
            self.tracks[lost], self.tracks[young] = self.tracks[young], self.tracks[lost]
            self.tracks[lost].track_id, self.tracks[lost].misses = 0, _UNCONFIRMED_MISSES
        return pairs, lost_evidence.max(axis=0) > self.settings.life.wait_evidence

    def _start_tracks(self, scene: Scene, matched_rows: list[int], matched_columns: list[int]) -> Matches:
        life, detections = self.settings.life, scene.detections
        is_new = scene.log_odds >= life.birth_log_odds
        is_new[matched_columns] = False
        if not is_new.any():
            return []
        new, old = detections[is_new], detections[matched_columns]
        inside = (intersections(new.crops, old.crops) * like_classes(new.class_names, old.class_names)).sum(axis=1)
        columns = np.flatnonzero(is_new)[inside <= life.max_fragment_share * areas_of(new.crops)].tolist()
        self._filters.add(scene.measured[columns], [row for row in matched_rows if self.tracks[row].hits > 1])
        born = [(Track(detections.crops[column], scene.frame.time_seconds), column) for column in columns]
        self.tracks += [track for track, _ in born]
        return born

    def _advance(self, scene: Scene, matches: Matches, familiar: np.ndarray) -> list[TrackedObject]:
        """Gives each track its detection, confirms those that have earned it, and returns those to report."""
        life, found, now = self.settings.life, scene.detections, scene.frame.time_seconds
        scores, log_odds = found.scores.tolist(), scene.log_odds.tolist()
        for track, i in matches:
            track.hit(found.crops[i], found.class_names[i], scores[i], log_odds[i], now, life.belief_rate)
            if not track.track_id and track.belief >= life.report_log_odds:
                is_sure = track.belief * track.hits >= life.confirm_log_odds and not familiar[i]
                if is_sure or self._last_seconds is None or track.hits >= _CONFIRMING_HITS:
                    track.track_id = self._last_id = self._last_id + 1
        return [track.report() for track, _ in matches if track.track_id and track.belief >= life.report_log_odds]

    def _retire(self, now_seconds: float) -> None:
        lost = [row for row, track in enumerate(self.tracks) if track.misses]
        if not lost or not self._image_size:
            return
        life, boxes = self.settings.life, self._filters.boxes_xyxy
        in_frame = box_intersections(boxes, np.array([[0, 0, *self._image_size[::-1]]]))[:, 0] / box_areas(boxes)

        def may_return(row: int) -> bool:
            track = self.tracks[row]
            in_time = now_seconds - track.seen_seconds <= life.max_lost_seconds
            return (
                in_time
                and in_frame[row] >= life.min_share_in_frame
                and (track.track_id > 0 or track.misses <= _UNCONFIRMED_MISSES)
            )

        waiting = sorted(filter(may_return, lost), key=lambda row: self.tracks[row].misses)[:_MAX_LOST_TRACKS]
        if len(waiting) < len(lost):
            kept = sorted(set(range(len(self.tracks))).difference(lost).union(waiting))
            self.tracks = [self.tracks[row] for row in kept]
            self._filters.keep(kept)
