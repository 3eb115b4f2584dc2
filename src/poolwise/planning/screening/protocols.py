"""Screening protocols, and how they are written.

    11              a pool of 11, then its members alone
    10|4;3;2;1      a pool of 10, then pools of 4, 3, 2 and 1, then their members alone
    16|8|4          short for 16|8;8|4;4;4;4
    8x12            8 rows and 12 columns
    96|8x12         the same, after a master pool

A shell reads | and ; itself, so / and + may stand for them.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

Scheme: TypeAlias = Literal["dorfman", "three-stage", "four-stage", "halving", "array", "array-master"]

LONGEST_LINE, LARGEST_FIRST_POOL, MOST_STAGES = 500, 10_000, 15
_BY_STAGES = {1: "individual", 2: "dorfman", 3: "three-stage", 4: "four-stage"}
_NESTED = re.compile(r"\d{1,9}(\|\d{1,9}(;\d{1,9})*)*", re.ASCII)
_ARRAY = re.compile(r"(?:(\d{1,9})\|)?(\d{1,9})x(\d{1,9})", re.ASCII)
_OTHER_SIGNS = str.maketrans({"/": "|", "+": ";", "X": "x", "\N{MULTIPLICATION SIGN}": "x"})


@dataclass(frozen=True)
class Pool:
    """If it is positive, its `parts` are tested; or with no parts, its members alone. A pool of 1 is final."""

    size: int
    parts: tuple["Pool", ...] = ()

    @classmethod
    def of(cls, parts: Iterable["Pool"]) -> "Pool":
        parts = tuple(parts)
        size = sum(part.size for part in parts)
        return cls(size) if size == len(parts) else cls(size, parts)

    @property
    def specimens(self) -> int:
        return self.size

    @property
    def stages(self) -> int:
        if self.size == 1:
            return 1
        return 1 + max((part.stages for part in self.parts), default=1)

    @property
    def second_tests(self) -> int:
        """How many tests follow a positive first one."""
        return len(self.parts) or self.size

    @property
    def scheme(self) -> str:
        if self.parts and self == halved(self.size, self.stages - 2):
            return "halving"
        return _BY_STAGES.get(self.stages, "nested")

    def levels(self) -> list[list["Pool"]]:
        """The pools of each stage but the last, in which all are single."""
        levels = [[self]]
        while any(pool.parts for pool in levels[-1]):
            split = [pool for pool in levels[-1] if pool.size > 1]
            levels.append([part for pool in split for part in pool.parts or [Pool(1)] * pool.size])
        return levels

    def __str__(self) -> str:
        return "|".join(";".join(str(pool.size) for pool in level) for level in self.levels())


@dataclass(frozen=True)
class Array:
    """Each row and each column is a pool. With a `master` pool of all, they are tested only if that is positive."""

    rows: int
    columns: int
    master: bool = False

    @property
    def specimens(self) -> int:
        return self.rows * self.columns

    @property
    def size(self) -> int:
        """Of its largest pool."""
        return self.specimens if self.master else max(self.rows, self.columns)

    @property
    def stages(self) -> int:
        return 3 if self.master else 2

    @property
    def second_tests(self) -> int:
        """How many tests follow a positive master pool."""
        return self.rows + self.columns

    @property
    def scheme(self) -> str:
        return "array-master" if self.master else "array"

    def __str__(self) -> str:
        grid = f"{self.rows}x{self.columns}"
        return f"{self.specimens}|{grid}" if self.master else grid


Protocol: TypeAlias = Pool | Array


def halves(size: int) -> tuple[int, int]:
    return size - size // 2, size // 2


def halved(size: int, times: int) -> Pool:
    if times == 0 or size == 1:
        return Pool(size)
    return Pool.of(halved(half, times - 1) for half in halves(size))


def read_protocol(value: object) -> Protocol:
    """Raises ValueError with the rest of a sentence that starts with the text.

    >>> str(read_protocol("12/7+5/4+3+2+2+1")), str(read_protocol("16/8/4")), read_protocol("96/8x12")
    ('12|7;5|4;3;2;2;1', '16|8;8|4;4;4;4', Array(rows=8, columns=12, master=True))
    """
    text = re.sub(r" *([|;x]) *", r"\1", str(value).strip().translate(_OTHER_SIGNS))
    if found := _ARRAY.fullmatch(text):
        return _read_array(*found.groups())
    if not _NESTED.fullmatch(text):
        raise ValueError("must be pools by stage, such as 10 or 24/6 or 10/4+3+3, or an array, such as 8x12 or 96/8x12")
    (size,), *later = ([int(size) for size in stage.split(";")] for stage in text.split("|"))
    if not 1 <= size <= LARGEST_FIRST_POOL or any(0 in stage for stage in later):
        raise ValueError(f"must have pools of 1 to {LARGEST_FIRST_POOL:,}")
    if len(later) >= MOST_STAGES:
        raise ValueError(f"must have at most {MOST_STAGES} stages")
    return _read_pools([size], later)[0]


def _read_array(master: str | None, rows: str, columns: str) -> Array:
    array = Array(int(rows), int(columns), master is not None)
    if min(array.rows, array.columns) < 2 or max(array.rows, array.columns) > LONGEST_LINE:
        raise ValueError(f"must have 2 to {LONGEST_LINE} rows, and 2 to {LONGEST_LINE} columns")
    if master is not None and int(master) != array.specimens:
        raise ValueError(f"must have a master pool of the whole array. Write {array.specimens}/{rows}x{columns}")
    return array


def _read_pools(sizes: list[int], later: list[list[int]]) -> list[Pool]:
    """The pools of one stage, given the sizes that are written for the stages after it."""
    if not later:
        return list(map(Pool, sizes))
    to_split = [size for size in sizes if size > 1]
    if not to_split:
        raise ValueError("has a stage after every specimen has been tested alone")
    splits = list(_splits(to_split, later[0]))
    parts = iter(_read_pools([size for split in splits for size in split], later[1:]))
    pools = iter([Pool.of(next(parts) for _ in split) for split in splits])
    return [next(pools) if size > 1 else Pool(1) for size in sizes]


def _splits(sizes: list[int], written: list[int]) -> Iterator[list[int]]:
    """The sizes of each pool's parts. One written size serves them all."""
    if len(written) == 1 and all(size % written[0] == 0 for size in sizes):
        written = written * (sum(sizes) // written[0])
    if sum(written) != sum(sizes):
        raise ValueError(
            f"has a stage whose pools do not add up to the {sum(sizes):,} specimens that are to be split. "
            "List each of them, as in 10/4+3+3"
        )
    remaining = iter(written)
    for size in sizes:
        split, filled = [], 0
        while filled < size:
            split.append(next(remaining))
            filled += split[-1]
        if filled > size or len(split) == 1:
            raise ValueError(f"must split its pool of {size} into smaller ones that add up to {size}")
        yield split
