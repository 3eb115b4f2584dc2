"""An earlier sample's posterior, as the prior of the next."""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.strata.priors import Prior
from poolwise.model.assay import needs_known_accuracy
from poolwise.model.counts import Counts
from poolwise.model.kernel import Kernel, likelihood


@dataclass(frozen=True, eq=False)
class EarlierPosterior(Prior):
    """`prior` times the likelihood of `counts`, for one stratum. Nothing is approximated.

    A prior that depends on the design, as the default and Jeffreys's do, stays the one that those counts gave it.
    """

    prior: Prior
    counts: Counts

    def _chain(self) -> list["EarlierPosterior"]:
        """From the latest sample back to the first. A loop, since there may be more than Python can recurse over."""
        chain = [self]
        while isinstance(earlier := chain[-1].prior, EarlierPosterior):
            chain.append(earlier)
        return chain

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        chain = self._chain()
        if counts.doubt or self.counts.doubt:
            raise needs_known_accuracy("An earlier posterior as the prior", "Take the pools of both samples together.")
        independent = [link.counts for link in chain if not link.counts.polynomials]
        for retested in (link.counts for link in chain if link.counts.polynomials):
            kernel = kernel.times(likelihood(retested))
        for dilution in dict.fromkeys(sample.dilution for sample in independent):
            samples = Counts.joined([sample for sample in independent if sample.dilution == dilution])
            kernel = kernel.times(likelihood(samples.merged(np.zeros(samples.strata, dtype=np.intp), 1)))
        return chain[-1].prior.times(kernel, chain[-1].counts)

    def __str__(self) -> str:
        chain = self._chain()
        pools = sum(link.counts.pools.sum() for link in chain)
        return f"{chain[-1].prior} updated by {pools:,.0f} earlier pools"
