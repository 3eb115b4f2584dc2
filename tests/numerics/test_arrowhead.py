"""The inverse of an arrowhead, against that of the whole matrix."""

import numpy as np
import pytest

from poolwise.numerics.arrowhead import Arrowhead, Inverse


@pytest.mark.parametrize("shared", [5, 200], ids=["dense", "sparse"])
def test_nested_blocks(shared):
    random, blocks = np.random.default_rng(1), 300
    cross = np.zeros((blocks, shared))
    cross[np.arange(blocks), random.integers(0, shared, blocks)] = random.random(blocks)
    own, outer = 1 + cross.sum(axis=1), np.diag(1 + cross.sum(axis=0))
    whole = np.block([[np.diag(own), cross], [cross.T, outer]])
    inverse, expected = Inverse(Arrowhead(own[:, None, None], cross[:, None], outer)), np.linalg.inv(whole)

    vector, found = random.normal(size=len(whole)), inverse.on_arrowhead()
    assert inverse.times(vector) == pytest.approx(expected @ vector)
    assert inverse.log_determinant() == pytest.approx(-np.linalg.slogdet(whole)[1])
    assert found.own.ravel() == pytest.approx(np.diag(expected)[:blocks])
    assert np.allclose(found.cross[:, 0], expected[:blocks, blocks:], rtol=1e-9, atol=1e-12)
