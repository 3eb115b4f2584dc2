"""Plans: how many pools, of what size, at what cost, and with which prior."""

from poolwise.api.plans.accept import accept
from poolwise.api.plans.detect import detect
from poolwise.api.plans.power import power
from poolwise.api.plans.precision import precision
from poolwise.api.plans.prior import prior
from poolwise.api.plans.screen import screen

__all__ = ["accept", "detect", "power", "precision", "prior", "screen"]
