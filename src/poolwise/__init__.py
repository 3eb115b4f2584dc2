"""Estimate prevalence from pooled (group) tests.

Each command is a function whose keywords are its flags. Names load on first use, so that a command
imports only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from poolwise.forks import watch_forks as _watch_forks
from poolwise.version import __version__ as __version__

_watch_forks()

if TYPE_CHECKING:
    from poolwise import plan as plan
    from poolwise.api.commands.backtest import backtest as backtest
    from poolwise.api.commands.check import check as check
    from poolwise.api.commands.compare import compare as compare
    from poolwise.api.commands.estimate import estimate as estimate
    from poolwise.api.commands.example import example as example
    from poolwise.api.commands.regress import regress as regress
    from poolwise.api.commands.report import report as report
    from poolwise.api.commands.reproduce import reproduce as reproduce
    from poolwise.api.commands.risk import risk as risk
    from poolwise.api.commands.sample_posterior import posterior as posterior
    from poolwise.api.commands.simulate import simulate as simulate
    from poolwise.api.commands.vector_index import vector_index as vector_index
    from poolwise.api.objects.distribution import Posterior as Posterior
    from poolwise.api.objects.fitted_regression import Regression as Regression
    from poolwise.errors import InputError as InputError
    from poolwise.inference.strata.priors import Beta as Beta
    from poolwise.inference.strata.priors import Jeffreys as Jeffreys
    from poolwise.inference.strata.priors import PoolBeta as PoolBeta
    from poolwise.output.result import Result as Result
    from poolwise.web.server import serve as serve
else:
    # Type checkers are kept from this, so that they report a name that is not above.
    _HOMES = {
        "Beta": "poolwise.inference.strata.priors",
        "InputError": "poolwise.errors",
        "Jeffreys": "poolwise.inference.strata.priors",
        "PoolBeta": "poolwise.inference.strata.priors",
        "Posterior": "poolwise.api.objects.distribution",
        "Regression": "poolwise.api.objects.fitted_regression",
        "Result": "poolwise.output.result",
        "plan": "poolwise.plan",
        "posterior": "poolwise.api.commands.sample_posterior",
    }
    _COMMANDS = import_module("poolwise.api.registry").COMMANDS
    _HOMES |= {entry.python_name: entry.module for entry in _COMMANDS if "." not in entry.python_name}
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'poolwise' has no attribute {name!r}")
        module = import_module(_HOMES[name])
        globals()[name] = found = module if name == "plan" else getattr(module, name)
        return found

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
