"""Plans: how many pools, of what size, at what cost, and with which prior."""

from poolwise.api.commands.plan.accept import accept
from poolwise.api.commands.plan.detect import detect
from poolwise.api.commands.plan.power import power
from poolwise.api.commands.plan.precision import precision
from poolwise.api.commands.plan.prior import prior
from poolwise.api.commands.plan.screen import screen

__all__ = ["accept", "detect", "power", "precision", "prior", "screen"]
