"""The misfit over time, and whether the symbols can be used."""

from .record import Evidence

CLEAN, GAIN, LOSS, GUESSING = 0.5, 0.68, 0.82, 0.9
SHORT_MEMORY, LONG_MEMORY = 192, 1024


class LockMonitor:
    def __init__(self) -> None:
        self.locked = self.is_ambiguous = False  # ambiguous: the symbols may be turned or shifted
        self.misfit, self.baseline, self._trained = 1.0, CLEAN, 0.0
        self.error, self._variance, self._seen = 1.0, 0.0, float(SHORT_MEMORY)

    def is_marginal(self) -> bool:
        """The link is as it was when trained, but with wrong decisions now and then."""
        return CLEAN < self.baseline < self._trained + 0.1

    def has_worsened(self) -> bool:
        """Wrong decisions have come that the link did not have when trained."""
        return self.misfit > max(CLEAN, self._trained + 0.1)

    def is_jump(self, facts: Evidence) -> bool:
        if facts.usable < 6:
            return False
        variance = max(min(1.4 * self.baseline, 0.9) ** 2, self._variance)
        # A small error of gain or phase is for the trackers to mend.
        is_small = abs(facts.turn_error) ** 2 < 0.1 and facts.error > 0
        misfit = facts.mean_misfit * (1 - facts.explained / facts.error if is_small else 1)
        return misfit > max(0.7, self.baseline + 3.5 * (variance / facts.usable) ** 0.5 + 0.1)

    def has_drifted(self) -> bool:
        return self.misfit > max(GUESSING, self.baseline + 0.25)

    def restart(self, misfit: float, error: float) -> None:
        self.misfit = self.baseline = self._trained = misfit
        self.error, self._seen = error, 32

    def resume(self, misfit: float) -> None:
        self.misfit = self.baseline = max(self.baseline, min(misfit, 1))

    def observe(self, facts: Evidence, is_usual: bool) -> None:
        def averaged(mean: float, total: float, memory: float) -> float:
            return mean + (total - facts.usable * mean) / max(min(self._seen, memory), facts.usable)

        self._seen = min(self._seen + is_usual * facts.usable, 4 * LONG_MEMORY)
        self.error = averaged(self.error, facts.error, SHORT_MEMORY)
        self.misfit = averaged(self.misfit, facts.misfit, SHORT_MEMORY)
        if is_usual:
            surprise = (facts.misfit - facts.usable * self.baseline) ** 2 / (facts.usable + 1)
            self._variance += (min(surprise, 8 * self._variance + 2) - self._variance) / 16
            self.baseline = averaged(self.baseline, facts.misfit, LONG_MEMORY)
            if self._seen < 2 * LONG_MEMORY or self.baseline < CLEAN:
                self._trained = self.baseline

    def judge(self, is_vouched_for: bool) -> None:
        fits = self.misfit < (LOSS if self.locked else GAIN)
        self.locked = bool(is_vouched_for and fits and not self.is_ambiguous)
