"""`posterior` reads a table, and takes an earlier posterior as its prior."""

import numpy as np
import pytest
from helpers import refused
from scipy import stats

import poolwise

TABLE = {"zone": list("aaabbb"), "size": [5, 10, 10, 20, 20, 7], "result": [0, 1, 0, 1, 0, 0]}
POINTS = np.array([0, 0.001, 0.02, 0.1, 0.4])


@pytest.mark.parametrize("assay", [{}, {"sensitivity": 0.9, "specificity": 0.97}])
@pytest.mark.parametrize("absent", [None, 0.3])
@pytest.mark.parametrize("prior", ["beta:0.5,20", "pool-beta:2,9,10"])
def test_two_steps_equal_one(prior, absent, assay):
    whole = poolwise.posterior(TABLE, prior=prior, prior_absent=absent, **assay)
    earlier = poolwise.posterior(TABLE, where="zone=a", prior=prior, prior_absent=absent, **assay)
    later = poolwise.posterior(TABLE, where="zone=b", prior=earlier, **assay)
    assert later.cdf(POINTS) == pytest.approx(whole.cdf(POINTS), abs=1e-8)
    assert later.hpd() == pytest.approx(whole.hpd(), abs=1e-7)
    assert earlier.log_evidence() + later.log_evidence() == pytest.approx(whole.log_evidence())


@pytest.mark.parametrize(("prior", "shape"), [(None, 1), ("jeffreys", 0.5)])
def test_single_individuals_update_a_beta(prior, shape):
    for positives in (0, 3, 1):
        prior = poolwise.posterior(positives=positives, pools=10, size=1, prior=prior)
    assert prior.cdf(POINTS) == pytest.approx(stats.beta(shape + 4, shape + 26).cdf(POINTS), abs=1e-8)


def test_the_default_prior_stays_that_of_the_first_sample():
    later = poolwise.posterior(positives=2, pools=9, size=50, prior=poolwise.posterior(positives=1, pools=8, size=5))
    whole = poolwise.posterior(positives=[1, 2], pools=[8, 9], size=[5, 50], prior="beta:1,3")
    assert later.mean() == pytest.approx(whole.mean())


def test_what_is_not_one_sample_is_refused():
    with refused("one sample"):
        poolwise.posterior(TABLE, by="zone")
    with refused("its own chance of absence"):
        poolwise.posterior(TABLE, prior=poolwise.posterior(TABLE), prior_absent=0.2)


def test_only_posterior_takes_a_posterior_as_its_prior():
    earlier = poolwise.posterior(positives=1, pools=10, size=7)
    with refused("earlier posterior only in poolwise.posterior"):
        poolwise.estimate(positives=2, pools=14, size=7, prior=earlier)
