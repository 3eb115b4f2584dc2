"""Estimate prevalence from pooled (group) tests.

Each command is a function whose keywords are its flags. Names load on first use, so that a command
imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from poolwise import plan as plan
    from poolwise.api.commands.check import check as check
    from poolwise.api.commands.compare import compare as compare
    from poolwise.api.commands.estimate import estimate as estimate
    from poolwise.api.commands.example import example as example
    from poolwise.api.commands.fitted_model import Regression as Regression
    from poolwise.api.commands.regress import regress as regress
    from poolwise.api.commands.reproduce import reproduce as reproduce
    from poolwise.api.commands.risk import risk as risk
    from poolwise.api.commands.simulate import simulate as simulate
    from poolwise.api.commands.single_posterior import Posterior as Posterior
    from poolwise.api.commands.single_posterior import posterior as posterior
    from poolwise.api.commands.vector_index import vector_index as vector_index
    from poolwise.errors import InputError as InputError
    from poolwise.inference.strata.priors import Beta as Beta
    from poolwise.inference.strata.priors import Jeffreys as Jeffreys
    from poolwise.inference.strata.priors import PoolBeta as PoolBeta
    from poolwise.report.result import Result as Result
    from poolwise.web.server import serve as serve

_COMMANDS = (
    "check",
    "compare",
    "estimate",
    "example",
    "regress",
    "reproduce",
    "risk",
    "simulate",
    "vector_index",
)
_HOMES = {name: f"api.commands.{name}" for name in _COMMANDS} | {
    "Beta": "inference.strata.priors",
    "InputError": "errors",
    "Jeffreys": "inference.strata.priors",
    "PoolBeta": "inference.strata.priors",
    "Posterior": "api.commands.single_posterior",
    "Regression": "api.commands.fitted_model",
    "Result": "report.result",
    "plan": "plan",
    "posterior": "api.commands.single_posterior",
    "serve": "web.server",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'poolwise' has no attribute {name!r}")
    module = import_module(f"poolwise.{_HOMES[name]}")
    globals()[name] = found = module if name == "plan" else getattr(module, name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
