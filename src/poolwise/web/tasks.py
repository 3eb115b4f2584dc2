"""What the page can do. Each task is a command of the registry, and its fields are that command's options."""

from dataclasses import dataclass
from functools import cached_property

from poolwise.api import registry
from poolwise.api.options.declaring import Declared, options_of
from poolwise.api.options.source import SourceOptions
from poolwise.api.registry import Entry
from poolwise.web.controls import Control, control_of

# In the calculator, these are typed in a table's place.
_COUNTS = SourceOptions.positives, SourceOptions.pools, SourceOptions.size
_CALCULATOR = "The prevalence in one sample. For pools of several sizes, give a list in each field, such as 3, 0."


@dataclass(frozen=True, eq=False)
class Task:
    """`address` is its page's. A calculator is its command without a table."""

    entry: Entry
    address: str
    title: str
    is_calculator: bool = False

    @cached_property
    def options(self) -> Declared:
        """A config file is loaded into the fields, and so has none of its own."""
        declared = {name: option for name, option in options_of(self.entry.function).items() if name != "config"}
        if not self.is_calculator:
            return declared
        offered = {option.name: option.but(section="", hint=" ") for option in _COUNTS}
        for name, option in declared.items():
            can_be_met = not option.needs or any(needed in offered for needed in option.needs)
            if name != "data" and can_be_met and (option.or_number or not option.column_of):
                offered.setdefault(name, option)
        return offered

    @cached_property
    def controls(self) -> dict[str, Control]:
        return {name: control_of(option, not self.is_calculator) for name, option in self.options.items()}

    @property
    def reads_pools(self) -> bool:
        return "data" in self.options

    @property
    def summary(self) -> str:
        return _CALCULATOR if self.is_calculator else self.entry.page_lead or self.entry.summary

    @property
    def action(self) -> str:
        """What its button says."""
        return "Make the plan" if self.entry in registry.PLANS else "Show the result"

    def spelling(self, name: str, value: str | None = None) -> str:
        """An option in a message, by the label of its field."""
        if name not in self.controls:
            return f"“{name.replace('_', ' ')}”" + ("" if value is None else f" set to {value}")
        label = f"“{self.options[name].label}”"
        return label if value is None else f"{label} {self.controls[name].spoken(value)}"


@dataclass(frozen=True)
class Tab:
    title: str
    tasks: list[Task]


def _tabs() -> list[Tab]:
    offered = [
        Task(entry, entry.name.replace(" ", "-"), entry.page_title) for entry in registry.COMMANDS if entry.page_title
    ]
    report = next(task for task in offered if task.entry.name == "report")
    calculator = Task(registry.BY_FUNCTION_NAME["estimate"], "calculator", "Calculator", is_calculator=True)
    plans = [task for task in offered if task.entry in registry.PLANS]
    return [
        Tab(report.title, [report]),
        Tab("Analyse", [task for task in offered if task.reads_pools and task is not report]),
        Tab(calculator.title, [calculator]),
        Tab("Plan", plans + [task for task in offered if not task.reads_pools and task not in plans]),
    ]


TABS = _tabs()
TASKS = {task.address: task for tab in TABS for task in tab.tasks}
