"""What a survey costs."""

from dataclasses import dataclass
from typing import Any

# A ratio that should be a whole number can come out a hair above or below it, and would then be rounded wrongly.
ROUNDING_SLACK = 1e-9


@dataclass(frozen=True)
class Costs:
    """The cost of collecting one individual, of testing one pool, of one cluster, and of one period's trapping."""

    individual: float = 0.0
    pool: float = 1.0
    cluster: float = 0.0
    period: float = 0.0

    def of(self, pools: Any, size: Any) -> Any:
        """For a survey without clusters."""
        return pools * (self.pool + self.individual * size)
