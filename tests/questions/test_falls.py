"""A fall in a rate is told from chance, from bursts and from the day's ebb."""

import numpy as np
import pytest

from notes_diag.tools.overview import noise

SECONDS = np.arange(7200)


def falls(rates, rounds):
    rng = np.random.default_rng(1)
    for _ in range(rounds):
        counts = rng.poisson(rates(rng))
        series = noise.Series(SECONDS[counts > 0], counts[counts > 0])
        yield noise.fall(series, lambda second: second * 1.0, len(SECONDS), noise.enough(20))


@pytest.mark.parametrize(
    "rates",
    [
        lambda rng: np.full(len(SECONDS), rng.choice([0.02, 0.3, 5])),
        lambda rng: 3 + 2.5 * np.sin(SECONDS / rng.uniform(300, 3000) + rng.uniform(0, 6)),
        lambda rng: np.repeat(rng.exponential(2, 240), 30),
        lambda rng: 5 * np.exp(-SECONDS / rng.uniform(1500, 5000)),
    ],
    ids=["steady", "in waves", "in bursts", "ebbing"],
)
def test_ordinary_traffic_has_no_fall(rates):
    assert sum(map(bool, falls(rates, 200))) <= 2


def test_a_fall_to_a_third_is_found_with_its_onset():
    onsets = [found[0] for found in falls(lambda _: np.where(SECONDS < 6900, 3, 1), 50)]
    assert max(abs(each - 6900) for each in onsets) <= 10
