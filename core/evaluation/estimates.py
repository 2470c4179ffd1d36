"""Estimates of proportions, with 95% confidence intervals."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import stats

from core.arrays import Bools, Floats, Ints, Words

RESAMPLES = 1000
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1, its standard error, and its 95% interval.

    The interval is never narrower than Wilson's, so it has a width even if nothing was counted.
    """

    value: float
    error: float
    low: float
    high: float

    @classmethod
    def of_share(cls, hits: Bools) -> "Estimate":
        """Estimates a share from one boolean for each independent trial."""
        share = float(hits.mean())
        return cls._widened(share, 0, share, share, hits.size)

    @classmethod
    def of_runs(cls, shares: list[float], trials: int) -> "Estimate":
        """Estimates a share from its value in each fold or split, and the total of `trials`."""
        mean, error, reach = float(np.mean(shares)), 0.0, 0.0
        if len(shares) > 1:
            error = float(stats.sem(shares))
            reach = error * stats.t.ppf(0.975, len(shares) - 1)
        return cls._widened(mean, error, mean - reach, mean + reach, trials)

    @classmethod
    def over_people(cls, events: Words, people: Words, trials: Ints) -> "Estimate":
        """Estimates the share of trials that were events, by a bootstrap over people.

        `people` and `trials` give, for each probe photo, its person and its number of trials.
        `events` has a row for each event: the probe's person and, where the event is a confusion,
        the person whom it was taken for. An event counts as often as all its people are drawn, so
        a rate that rests on one pair of look-alikes gets an interval that reaches down to zero.
        """
        names, numbers = np.unique(np.append(people, events), return_inverse=True)
        probed, involved = numbers[: len(people)], numbers[len(people) :].reshape(events.shape)
        involved, counts = np.unique(involved, axis=0, return_counts=True)
        draws = _draws(len(names))
        totals = draws @ np.bincount(probed, trials, len(names)).astype(np.float32)
        hits = np.array([draw[involved].prod(axis=1) @ counts for draw in draws])
        shares = hits[totals > 0] / totals[totals > 0]
        low, high = np.quantile(shares, [0.025, 0.975])
        total = int(trials.sum())
        return cls._widened(len(events) / total, float(shares.std()), low, high, total)

    @classmethod
    def _widened(cls, share: float, error: float, low: float, high: float, n: int) -> "Estimate":
        centre = (n * share + _Z**2 / 2) / (n + _Z**2)
        reach = _Z * math.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
        low, high = np.clip([min(low, centre - reach), max(high, centre + reach)], 0, 1).round(12)
        return cls(share, error if error > 1e-6 * reach else reach / _Z, float(low), float(high))

    def at_least_as_wide_as(self, trials: int) -> "Estimate":
        """Widens the interval to Wilson's for `trials`, the number that were distinct."""
        return self._widened(self.value, self.error, self.low, self.high, trials)

    def in_ten_thousand(self) -> tuple[float, "Interval"]:
        return 1e4 * self.value, Interval(1e4 * self.low, 1e4 * self.high)

    def __str__(self) -> str:
        """Formats the share and its interval in percent."""
        interval = Interval(100 * self.low, 100 * self.high)
        return f"{interval.rounded(100 * self.value)} ({interval})"


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def rounded(self, number: float) -> str:
        """Formats `number` with as many decimals as the interval's width warrants."""
        decimals = max(1, 1 - math.floor(math.log10(self.high - self.low)))
        return f"{number:,.{decimals}f}" if number else "0"

    def __str__(self) -> str:
        return f"{self.rounded(self.low)} to {self.rounded(self.high)}"


@lru_cache(maxsize=4)
def _draws(people: int) -> Floats:
    """Returns how often each person is drawn in each resample, as (`RESAMPLES`, people)."""
    rng = np.random.default_rng(0)
    return rng.multinomial(people, np.full(people, 1 / people), RESAMPLES).astype(np.float32)
