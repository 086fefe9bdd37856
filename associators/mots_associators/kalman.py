"""Constant-velocity Kalman filters for all of a stream's tracks at once, on real time steps."""

import math

import numpy as np

from mots_associators.settings import MotionSettings

_MIN_SCALE_PX = 8.0  # below this, the pixel grid and not the object's size sets the noise
_COURSE_SECONDS = 0.7
_REVERT_SECONDS = 0.2


def to_centre_size(boxes_xyxy: np.ndarray) -> np.ndarray:
    return np.concatenate([(boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]], axis=1)


def scales_of(centre_size: np.ndarray) -> np.ndarray:
    """N x 1, in pixels. Noise and speed grow with an object's size, which stands in for its nearness."""
    return np.sqrt(centre_size[:, 2:3] * centre_size[:, 3:]) + _MIN_SCALE_PX


class Filters:
    """Centre x, centre y, width and height, each filtered alone. Arrays are tracks x 4, in pixels and seconds."""

    def __init__(self, settings: MotionSettings, fps: float) -> None:
        self._settings = s = settings
        # Values, velocities, the values' variances, the covariances of the two, the velocities' variances,
        # and the course: a slow running mean of the velocities.
        self._state = np.zeros((6, 0, 4))
        self._noise = np.repeat([s.position_noise, s.size_noise], 2)
        self._drift = np.repeat([s.position_drift, s.size_drift], 2)
        self._acceleration = np.repeat([s.acceleration, s.size_acceleration], 2) * (1, s.vertical_share, 1, 1)
        self._initial_speed = s.initial_step * fps * np.array([1, s.vertical_share / 2, 0.15, 0.15])

    @property
    def values(self) -> np.ndarray:
        return self._state[0]

    @property
    def velocities(self) -> np.ndarray:
        return self._state[1]

    @property
    def boxes_xyxy(self) -> np.ndarray:
        centres, halves = self.values[:, :2], self.values[:, 2:] / 2
        return np.concatenate([centres - halves, centres + halves], axis=1)

    @property
    def spreads(self) -> np.ndarray:
        """The standard deviation of the next measurement around `values`."""
        return np.sqrt(self._state[2] + (self._noise * scales_of(self.values)) ** 2)

    def add(self, measured: np.ndarray, neighbours: list[int]) -> None:
        """Starts filters that move as the nearby `neighbours` do, since much of that motion is the camera's."""
        scales = scales_of(measured)
        born = np.zeros((6, *measured.shape))
        born[0], born[2], born[4] = measured, (self._noise * scales) ** 2, (self._initial_speed * scales) ** 2
        distances = np.linalg.norm(measured[:, None, :2] - self.values[neighbours, :2], axis=-1) / scales
        weights = 2 * np.exp(-distances / 3)
        born[1, :, :2] = weights @ self.velocities[neighbours, :2] / (weights.sum(axis=1, keepdims=True) + 1)
        self._state = np.concatenate([self._state, born], axis=1)

    def resume(self, row: int, earlier_row: int, measured: np.ndarray) -> None:
        """Makes a new filter the continuation of an earlier one."""
        self._state[:, row] = self._state[:, earlier_row]
        self.correct([row], measured[None])

    def keep(self, rows: list[int]) -> None:
        self._state = self._state[:, rows]

    def predict(self, seconds: float, is_lost: np.ndarray) -> None:
        value, velocity, value_variance, covariance, velocity_variance, course = self._state
        lost = is_lost[:, None]
        course += (velocity - course) * (~lost * -math.expm1(-seconds / _COURSE_SECONDS))
        # A track's last sightings are of a shrinking sliver, so once lost it reverts to its course, at a fixed size.
        velocity += (course * (1, 1, 0, 0) - velocity) * (lost * -math.expm1(-seconds / _REVERT_SECONDS))
        scales = scales_of(value)
        jolt = ((self._acceleration * scales) ** 2 + (self._settings.speed_acceleration * velocity) ** 2) * seconds
        growth = (velocity[:, 3:] / value[:, 3:] * seconds).clip(-0.2, 0.2) * ~lost
        velocity *= 1 + self._settings.perspective * growth
        value += velocity * seconds
        np.maximum(value[:, 2:], 1, out=value[:, 2:])
        drift = (self._drift * scales) ** 2
        value_variance += seconds * (2 * covariance + seconds * (velocity_variance + jolt / 3) + drift)
        covariance += seconds * (velocity_variance + jolt / 2)
        velocity_variance += jolt

    def follow_camera(self, transform: np.ndarray) -> None:
        """Moves every track by a 2 x 3 transform of the image."""
        linear = transform[:, :2]
        zoom = np.linalg.norm(linear, axis=0)
        self._state[[0, 1, 5], :, :2] = self._state[[0, 1, 5], :, :2] @ linear.T
        self._state[0, :, :2] += transform[:, 2]
        self._state[:2, :, 2:] *= zoom
        self._state[2:5] *= np.tile(zoom, 2) ** 2

    def correct(self, rows: list[int], measured: np.ndarray) -> None:
        value, velocity, value_variance, covariance, velocity_variance = self._state[:5, rows]
        residual = measured - value
        noise = (self._noise * scales_of(value)) ** 2
        # A sudden change of size is an occlusion's edge passing over the object, and it shifts the centre too.
        # The box follows it, but it is not taken for motion.
        jump = np.maximum(residual**2 - value_variance - noise, 0)[:, [2, 3, 2, 3]] * self._settings.occlusion_edge
        value_variance = value_variance + jump * (0.25, 0.25, 1, 1)
        total = value_variance + noise
        gain, velocity_gain = value_variance / total, covariance / total
        self._state[:5, rows] = [
            value + gain * residual,
            velocity + velocity_gain * residual,
            (1 - gain) * value_variance,
            (1 - gain) * covariance,
            velocity_variance - velocity_gain * covariance,
        ]
