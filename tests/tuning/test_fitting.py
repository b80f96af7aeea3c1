import numpy as np
import pytest

from joinwise.cost.fitting import fit_coefficients
from joinwise.cost.physical import Coefficients

PRIOR = Coefficients(*[1e-6] * len(Coefficients._fields))


def runs_at(coefficients, count=300):
    work = np.random.default_rng(0).lognormal(8, 2.5, (count, len(coefficients)))
    return [(each.tolist(), float(each @ coefficients)) for each in work]


def test_prices_move_to_those_of_the_server():
    true = PRIOR._replace(descent=5e-6, build=2.5e-6)
    assert list(fit_coefficients(PRIOR, runs_at(true))) == pytest.approx(list(true), rel=0.25)


def test_a_few_stalled_runs_do_not_move_them():
    runs = runs_at(PRIOR)
    stalled = [(work, 50 * seconds) for work, seconds in runs[:10]]
    assert list(fit_coefficients(PRIOR, runs + stalled)) == pytest.approx(list(PRIOR), rel=0.15)
