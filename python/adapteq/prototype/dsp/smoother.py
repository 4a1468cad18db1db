"""A Kalman smoother for one real or complex quantity, with its first differences."""

import numpy as np

Course = tuple[np.ndarray, np.ndarray]
"""The mean and the covariance of the state."""


class Motions:
    """Several models: x[i] becomes `keep * x[i] + x[i + 1]` plus noise of variance `noises[i]`."""

    def __init__(self, keeps: np.ndarray, noises: np.ndarray):
        order = noises.shape[1]
        self.steps = keeps[:, None, None] * np.eye(order) + np.eye(order, k=1)
        self.noises = noises[:, :, None] * np.eye(order)

    def at_rest(self) -> np.ndarray:
        """Return the covariances at which they settle."""
        covariances, steps = self.noises, self.steps
        for _ in range(24):  # each round doubles the time
            covariances = covariances + steps @ covariances @ steps.transpose(0, 2, 1)
            steps = steps @ steps
        return covariances

    def filter(
        self, start: Course, values: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, list[Course]]:
        """Return each model's cost in nats, and the forecasts. A weight is 1 / variance."""
        mean = np.broadcast_to(start[0], self.steps.shape[:2])
        covariance = np.broadcast_to(start[1], self.steps.shape)
        costs, forecasts = np.zeros(len(mean)), []
        for value, weight in zip(values, weights, strict=True):
            forecasts.append((mean, covariance))
            gains, surprise = covariance[:, 0], value - mean[:, 0]
            trust = weight / (1 + weight * gains[:, 0])
            costs += trust * abs(surprise) ** 2 + np.log1p(weight * gains[:, 0])
            mean = np.einsum("kij,kj->ki", self.steps, mean + (trust * surprise)[:, None] * gains)
            covariance = covariance - np.einsum("k,ki,kj->kij", trust, gains, gains)
            covariance = self.steps @ covariance @ self.steps.transpose(0, 2, 1) + self.noises
        return costs * (1 if np.iscomplexobj(values) else 0.5), forecasts

    def smooth(
        self, model: int, forecasts: list[Course], values: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one model's values and variances given all sightings (Bryson and Frazier)."""
        step = self.steps[model]
        first = np.eye(len(step))[0]
        pull, curvature = np.zeros(len(step), values.dtype), np.zeros_like(step)
        means, variances = np.zeros_like(values), np.zeros(len(values))
        for t in reversed(range(len(values))):
            forecast, gains = forecasts[t][0][model, 0], forecasts[t][1][model, 0]
            trust = weights[t] / (1 + weights[t] * gains[0])
            onward = step - trust * np.outer(step @ gains, first)
            pull = onward.T @ pull + trust * (values[t] - forecast) * first
            curvature = onward.T @ curvature @ onward + trust * np.outer(first, first)
            means[t] = forecast + gains @ pull
            variances[t] = max(gains[0] - gains @ curvature @ gains, 0)
        return means, variances
