"""The update rules of Kim and Kwon (2023), and recursive maximum correntropy."""

import numpy as np

from ..dsp.robust_scale import correntropy_weight


class Rule:
    """A gradient rule: over its window, the taps move by `gain` times the sum of

        e * weight(e) * conj(X)            for each error, or with `on_differences`
        e * weight(e) * conj(X_i - X_j)    for each pair i < j, where e = e_i - e_j.

    As it stands it is LMS with GNU Radio's step. A subclass changes the weight and the gain.
    """

    has_kernel = False
    has_window = False
    on_differences = False
    is_recursive = False

    def weight(self, error_power: np.ndarray, kernel_size: float) -> np.ndarray:
        """How much an error of this |e|^2 counts; 1 for no error."""
        return np.ones_like(error_power)

    def gain(self, step_size: float, kernel_size: float, window: int) -> float:
        return step_size

    def influence(self, errors: np.ndarray, kernel_size: float) -> np.ndarray:
        return errors * self.weight(abs(errors) ** 2, kernel_size)

    def factors(self, errors: np.ndarray, kernel_size: float) -> np.ndarray:
        """The factor of each conj(X) in the window, before the gain."""
        if self.on_differences:
            return self.influence(np.subtract.outer(errors, errors), kernel_size).sum(axis=1)
        return self.influence(errors, kernel_size)

    def pulls(self, errors: np.ndarray, usable: np.ndarray, size: float, window: int) -> np.ndarray:
        """The self-tuned pull on each symbol of a block, with unit gain for small errors."""
        if not self.has_kernel:
            # Nothing else would keep an impulse that is too small for the screen from the taps.
            usable = usable & (abs(errors) < 2 * size)
        if not self.on_differences or window == 1:
            return np.where(usable, self.influence(errors, size), 0)
        reach, places = min(window, 8) - 1, np.arange(len(errors))
        paired = np.outer(usable, usable) & (abs(np.subtract.outer(places, places)) <= reach)
        pulls = self.influence(np.subtract.outer(errors, errors), size * np.sqrt(2))
        return np.where(paired, pulls, 0).sum(axis=1) / (2 * reach)


class Lms(Rule):
    """W += 2 mu e X"""

    def gain(self, step_size: float, kernel_size: float, window: int) -> float:
        return 2 * step_size


class GaussianRule(Rule):
    """Weights by G(e) = exp(-|e|^2 / 2 sigma^2) / (sigma sqrt(2 pi))."""

    has_kernel = True
    has_window = True

    def weight(self, error_power: np.ndarray, kernel_size: float) -> np.ndarray:
        return correntropy_weight(error_power, kernel_size)

    @staticmethod
    def curvature(sigma: float) -> float:
        """The constant of G, over sigma^2."""
        return 1 / (np.sqrt(2 * np.pi) * sigma**3)


class Smzep(GaussianRule):
    """W += mu / (N sigma^2) sum_i e_i G(e_i) X_i; a window N of 2 is the simplified rule."""

    def gain(self, step_size: float, kernel_size: float, window: int) -> float:
        return step_size * self.curvature(kernel_size) / window


class Smee(GaussianRule):
    """W += 2 mu / (N sigma)^2 sum_i sum_j d G(d) (X_i - X_j), with d = e_i - e_j."""

    on_differences = True

    def gain(self, step_size: float, kernel_size: float, window: int) -> float:
        return 4 * step_size * self.curvature(kernel_size) / window**2


class Rmc(GaussianRule):
    """Least squares with the forgetting factor 1 - mu, each symbol weighted by its error."""

    has_window = False
    is_recursive = True
