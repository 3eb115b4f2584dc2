import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest
from helpers import cli, csv_rows, sample
from refresh_docs import run

import poolwise
from poolwise.api.registry import COMMANDS, PLAN

POOLS = "zone,size,result\nA,10,1\nA,10,0\nB,10,0\nB,10,pending\n"
SLOW = [
    "risk",
    "--prevalence",
    "0.02",
    "--design",
    "+".join(f"40x{k}" for k in range(5, 60, 5)),
    "--simulate",
    "9000000",
]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def test_results_go_to_stdout_and_the_account_to_stderr():
    done = cli("estimate", "-", "--by", "zone", "--per", 1000, "--format", "csv", input=POOLS)
    assert float(csv_rows(done.stdout)[0]["upper"]) == pytest.approx(sample(1, 2, 10, per=1000)["upper"], rel=1e-9)
    assert "4 rows read, 3 used, 1 skipped (pending: 1)" in done.stderr
    typed = cli("estimate", "--positives", "3,0", "--pools", "3,1", "--size", "200,1", "--format", "json")
    assert json.loads(typed.stdout) == [sample([3, 0], [3, 1], [200, 1])]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--result", "zone"],
        ["--level", "95"],
        ["--size", "5", "--size", "6"],
        ["--format", "json"],
        ["--no-such-flag"],
        ["-o", "out.txt"],
        ["-o", "pools.csv"],
    ],
)
def test_bad_input_exits_2_and_leaves_the_output(arguments, tmp_path):
    (tmp_path / "pools.csv").write_text(POOLS)
    (tmp_path / "out.csv").write_text("last week")
    done = cli("estimate", "pools.csv", "-o", "out.csv", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, (tmp_path / "out.csv").read_text()) == (2, "", "last week")
    assert "Traceback" not in done.stderr
    assert len(done.stderr) < 300


def test_a_config_file_holds_options_and_flags_override_it(tmp_path):
    (tmp_path / "pools.csv").write_text(POOLS)
    (config := tmp_path / "weekly.toml").write_text(
        'file = "pools.csv"\nper = 1000\n[estimate]\nby = ["zone"]\noutput = "rates.csv"\n[compare]\nbetween = "zone"\n'
    )
    assert cli("estimate", "--config", config, "--per", 100).returncode == 0
    assert [(row["zone"], row["per"]) for row in csv_rows((tmp_path / "rates.csv").read_text())] == [
        ("A", "100"),
        ("B", "100"),
    ]
    assert poolwise.compare(config=config)["per"][0] == 1000
    config.write_text("sise = 5")
    assert "'sise'" in cli("estimate", "--config", config).stderr


@pytest.mark.parametrize("command", [[], *(entry.name.split() for entry in (*COMMANDS, PLAN))], ids=" ".join)
def test_every_help_has_an_example(command):
    assert f"Example:\n    {' '.join(['poolwise', *command])} " in run([*command, "--help"]).stdout


def test_the_main_job_imports_nothing_heavy(tmp_path):
    (tmp_path / "pools.csv").write_text(POOLS)
    script = "import sys, poolwise; poolwise.estimate('pools.csv', by='zone').write('out.csv'); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"scipy", "polars", "pandas", "matplotlib", "flask"} & set(modules)


@posix_only
def test_a_closed_pipe_ends_quietly():
    command = [
        sys.executable,
        "-m",
        "poolwise",
        "simulate",
        "--prevalence",
        "0.1",
        "--pools",
        "200000",
        "--size",
        "5",
        "--format",
        "csv",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@posix_only
def test_long_work_shows_progress_and_ctrl_c_leaves_no_file(tmp_path):
    import pty

    terminal, child_end = pty.openpty()
    command = [sys.executable, "-m", "poolwise", *SLOW, "-o", "out.csv"]
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=child_end, env=os.environ | {"TERM": "xterm"}, **restore
    ) as process:
        os.close(child_end)
        shown = b""
        while b"%" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(terminal, 4096):
                shown += more
        assert process.wait() == 130
    os.close(terminal)
    assert b"Traceback" not in shown
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and resource limits")
def test_a_full_disk_gives_a_message_and_no_broken_file(tmp_path):
    import resource

    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "poolwise", "example"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (2, "Error: No space left on device.\n")
    (tmp_path / "out.csv").write_text("last week")
    done = cli(
        "example",
        "-o",
        "out.csv",
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert (done.returncode, [path.read_text() for path in tmp_path.iterdir()]) == (2, ["last week"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("estimate --positives 5e11 --pools 1e12 --size 1000000 --interval exact", 0),
        ("estimate --positives 1 --pools 1.1e12 --size 5", 2),
        ("estimate --positives 1 --pools 5 --size 1000001", 2),
        ("estimate --positives 1,2,3,4,5,6,7 --pools 9,9,9,9,9,9,9 --size 1,2,3,5,8,13,21 --interval exact", 0),
        ("estimate --positives 1,2,3,4,5,6,7 --pools 10,10,10,10,10,10,10 --size 1,2,3,5,8,13,21 --interval exact", 2),
        ("risk --prevalence 0.1 --pools 1e12 --size 7", 0),
        ("risk --prevalence 0.1 --design 1e9x7+1e9x8", 2),
        ("simulate --prevalence 0.1 --pools 1e7 --size 7 --runs 100", 2),
    ],
)
def test_the_stated_limits_under_a_cap_on_memory_and_time(arguments, status):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    done = cli(*arguments.split(), preexec_fn=cap)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
