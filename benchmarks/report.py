"""The weekly report on two real programmes, as whole processes that write the page and the workbook."""

from smoothing import CHICAGO, FORT_COLLINS
from tools import command_line, print_table, time_and_memory

REPORTS = {
    "Fort Collins, week 33 of 2025, with a subtotal": [
        FORT_COLLINS, "--traps", FORT_COLLINS.with_name("culex_database_update.csv"), "--size=total", "--catch=total",
        "--result=test_code", "--species=spp", "--by=zone", "--year=year", "--week=week", "--threshold=0.75",
        *(f"--visit={name}" for name in ("trap_id", "trap_date", "zone", "week")), "--repeats=once",
        "--traps-where=method=L", "--traps-where=trap_status!=malfunction", "--subtotal=FC=NW,NE,SE,SW",
    ],
    "Chicago, week 32 of 2016, with a map": [
        CHICAGO, "--size=NUMBER OF MOSQUITOES", "--species=SPECIES", "--year=SEASON YEAR", "--week=WEEK", "--trap=TRAP",
        "--lat=LATITUDE", "--lon=LONGITUDE", "--threshold=1%", "--as-of=2016-W32",
    ],
}  # fmt: skip


def main(folder):
    rows, page = [], folder / "week.html"
    for name, options in REPORTS.items():
        command = command_line("report", *options, "-o", page, "-o", folder / "week.xlsx")
        seconds, memory = sorted(time_and_memory(command)[:2] for _ in range(3))[1]
        rows.append((name, seconds, memory, page.stat().st_size / 1e6))
    print_table("The weekly report", ["Whole process", "Seconds", "Peak MB", "Page, MB"], rows)
