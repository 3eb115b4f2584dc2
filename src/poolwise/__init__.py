"""Estimate prevalence from pooled (group) tests.

Each command is a function whose keywords are its flags. Names load on first use, so that a command
imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from poolwise import plan as plan
    from poolwise.api.check import check as check
    from poolwise.api.compare import compare as compare
    from poolwise.api.estimate import estimate as estimate
    from poolwise.api.example import example as example
    from poolwise.api.posterior import Posterior as Posterior
    from poolwise.api.posterior import posterior as posterior
    from poolwise.api.regress import regress as regress
    from poolwise.api.regression import Regression as Regression
    from poolwise.api.reproduce import reproduce as reproduce
    from poolwise.api.risk import risk as risk
    from poolwise.api.simulate import simulate as simulate
    from poolwise.api.vector_index import vector_index as vector_index
    from poolwise.core.errors import InputError as InputError
    from poolwise.inference.priors import Beta as Beta
    from poolwise.inference.priors import Jeffreys as Jeffreys
    from poolwise.inference.priors import PoolBeta as PoolBeta
    from poolwise.report.result import Result as Result
    from poolwise.web.server import serve as serve

_COMMANDS = (
    "check",
    "compare",
    "estimate",
    "example",
    "posterior",
    "regress",
    "reproduce",
    "risk",
    "simulate",
    "vector_index",
)
_HOMES = {name: f"api.{name}" for name in _COMMANDS} | {
    "Beta": "inference.priors",
    "InputError": "core.errors",
    "Jeffreys": "inference.priors",
    "PoolBeta": "inference.priors",
    "Posterior": "api.posterior",
    "Regression": "api.regression",
    "Result": "report.result",
    "plan": "plan",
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
