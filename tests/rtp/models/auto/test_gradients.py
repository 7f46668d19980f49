"""A wrong analytic gradient would not fail, only fit worse, so compare each with finite differences."""

import numpy as np
from msgspec.structs import replace
from scipy.optimize import approx_fprime

from rtp.models.auto.kernel import coordinates, units_of
from rtp.models.auto.law_fitting import cliff_start, plain_start
from rtp.models.auto.sample import sample_of
from rtp.models.auto.space import Points
from rtp.models.auto.tuning import Likelihood, Measurements, Settings, SettingsPrior

RANDOM = np.random.default_rng(0)
POINTS = Points(RANDOM.normal(size=(20, 3)), RANDOM.integers(3, size=(20, 1)).astype(float)).take(np.arange(30) % 20)
LOAD = np.exp(POINTS.numbers[:, 0] - POINTS.numbers[:, 1])
SAMPLE = sample_of(POINTS, (10 + LOAD + 50 * np.maximum(LOAD - 1, 0)) * RANDOM.lognormal(0, 0.05, 30))
START = cliff_start(plain_start("spark", SAMPLE, []), SAMPLE)


def test_the_slopes_of_the_law():
    law, numbers = START.law, SAMPLE.points.numbers
    expected = approx_fprime(law.values, lambda values: replace(law, values=values).log_runtime(numbers), 1e-7)
    np.testing.assert_allclose(law.linearised(numbers)[1], expected, atol=1e-4)


def test_the_gradient_of_the_likelihood():
    points, law, random = SAMPLE.points, START.law, np.random.default_rng(1)
    measured = Measurements.of(SAMPLE, random.uniform(0.5, 1, 30))
    offset, local = random.normal(size=20), random.uniform(0.5, 2, 20)
    likelihood = Likelihood(points, measured, law, START.prior, units_of(coordinates(points, law)), offset, local)
    settings = SettingsPrior.of("spark", points, law).usual
    expected = approx_fprime(settings.vector, lambda at: likelihood.cost(Settings(at, settings.coordinates))[0], 1e-6)
    np.testing.assert_allclose(likelihood.cost(settings)[1], expected, rtol=1e-3, atol=1e-3)
