"""How a function of a class of options becomes a command, which takes those options as keywords."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar, cast

from poolwise.api.config.files import configured
from poolwise.api.options.declaring import Declared, Option, Options
from poolwise.api.options.parsing import tables_in
from poolwise.api.options.typed_lists import check_one_reading
from poolwise.api.recording import record_of
from poolwise.api.registry import BY_FUNCTION_NAME
from poolwise.errors import InputError, as_keyword, mention, worded
from poolwise.numerics.floats import usual_floats
from poolwise.output.inputs import Source, files_behind
from poolwise.output.result import Result

Keywords = ParamSpec("Keywords")
Group = TypeVar("Group", bound=Options)
Returned = TypeVar("Returned")


def command(group: Callable[Keywords, Group]) -> Callable[[Callable[[Group], Returned]], Callable[Keywords, Returned]]:
    """`@command(CheckOptions)` above `def check(options: CheckOptions)` makes the public `check(data, *, size, ...)`.

    Options that are not given are taken from `config`, and all are checked. The result is then told what was asked
    for, and which files it must never replace.
    """
    options_class = cast("type[Group]", group)
    declared = options_class.declared

    def decorate(function: Callable[[Group], Returned]) -> Callable[Keywords, Returned]:
        name, signature = function.__name__, _signature(function, declared)

        @usual_floats
        def public(*args: Any, **keywords: Any) -> Any:
            keywords = _bound(name, signature, args, keywords)
            call = configured(name, {key: value for key, value in keywords.items() if value is not None})
            options = options_class(**call.keywords)
            if "data" not in call.keywords:
                check_one_reading(call.keywords, vars(options))
            _check_standard_input(declared, call.keywords)
            sources = input_files(declared, call.keywords)
            result = function(options)
            if not isinstance(result, Result):
                return result
            record = record_of(BY_FUNCTION_NAME[name].name, options, call.keywords)
            return replace(
                result, record=record, notices=result.notices + call.notices, _sources=result._sources + sources
            )

        public.__name__, public.__qualname__, public.__module__ = name, name, function.__module__
        public.__doc__ = _docstring(function, declared)
        vars(public).update(__signature__=signature, options=declared, options_class=options_class, function=function)
        return public

    return decorate


def run(public: Callable[..., Returned], options: Options, **changes: Any) -> Returned:
    """A command, on those of another's options that it takes. `changes` are values as parsing would give them."""
    own = object.__new__(vars(public)["options_class"])
    vars(own).update({name: value for name, value in (vars(options) | changes).items() if name in own.declared})
    return vars(public)["function"](own)


def _bound(name: str, signature: inspect.Signature, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """All the arguments by name. The usual calls skip `bind`, which would take a twentieth of a small job's time."""
    if keywords.keys() <= signature.parameters.keys():
        if not args:
            return keywords
        if len(args) == 1 and "data" in signature.parameters and "data" not in keywords:
            return {"data": args[0], **keywords}
    try:
        return signature.bind(*args, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"{name}() {error}") from None


def _signature(function: Callable[..., Any], declared: Declared) -> inspect.Signature:
    parameters = []
    for name, option in declared.items():
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if name == "data" else inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=option.default, annotation=option.accepts))
    return inspect.Signature(parameters, return_annotation=function.__annotations__["return"])


def _docstring(function: Callable[..., Any], declared: Declared) -> str:
    """The function's own, with every parameter described before its example."""
    text, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
    parameters = "\n".join(_parameter_text(option) for option in declared.values())
    examples = f"\n\nExamples\n--------\n{prompt}{example}" if example else ""
    return f"{text.strip()}\n\nParameters\n----------\n{parameters}{examples}"


def _parameter_text(option: Option[Any, Any]) -> str:
    form = option.metavar or "bool"
    if option.repeats:
        form += ", or a list of them"
    return f"{option.name} : {form}\n    {worded(option.description, as_keyword)}"


def description_of(function: Callable[..., Any]) -> str:
    """What a command's docstring says before its parameters."""
    return (function.__doc__ or "").partition("\n\nParameters\n")[0]


def input_files(declared: Declared, keywords: Mapping[str, Any]) -> tuple[Source, ...]:
    files = [value for name, given in keywords.items() if declared[name].is_file for value in tables_in(given)]
    return tuple(source for file in files for source in files_behind(file))


def piped_options(declared: Declared, keywords: Mapping[str, Any]) -> list[str]:
    """The options that read standard input, each as often as it does."""
    files = [name for name, option in declared.items() if option.is_file and name in keywords and name != "config"]
    return [name for name in files for value in tables_in(keywords[name]) if isinstance(value, str) and value == "-"]


def _check_standard_input(declared: Declared, keywords: Mapping[str, Any]) -> None:
    piped = piped_options(declared, keywords)
    if piped and (sys.stdin is None or sys.stdin.closed):
        raise InputError(
            "Standard input is closed, so there is nothing to read.", piped[0], "Name a file in place of -."
        )
    if len(piped) > 1:
        raise InputError(
            "Standard input holds one table only.",
            piped[1],
            "Name a file in place of the second -." if piped[1] == "data" else f"Name a file for {mention(piped[1])}.",
        )
