"""A forked worker gives an answer or a clear error, though polars' threads are gone."""

import json
import os
import subprocess
import sys

import pytest

# The child ends itself by an alarm if it hangs, so that no process is left behind.
SCRIPT = """
import io, json, os, signal
import polars as pl
import poolwise

def file(text):
    return io.BytesIO(text.encode())

def attempt(job):
    try:
        return int(job())
    except poolwise.InputError as error:
        return str(error)

large = "pool,member,size,result,note\\n" + "".join(
    f"{row // 2},m{row},2,{int(row < 10)},{'x' * 70}\\n" for row in range(60_001)
)
small, zones = "trap,size,result\\na,10,1\\nb,10,0\\n", "trap,zone\\na,N\\nb,N\\n"
jobs = {
    "large": lambda: poolwise.estimate(file(large))["positives"][0],
    "ids": lambda: poolwise.estimate(file(large), pool_id="pool")["positives"][0],
    "join": lambda: poolwise.estimate(file(small), join=file(zones), on="trap", by="zone")["pools"][0],
    "frame": lambda: poolwise.estimate(pl.DataFrame({"size": [5], "result": ["pos"]}))["pools"][0],
    "to polars": lambda: len(poolwise.estimate(file(small)).to_polars()),
}
for parents_job in (lambda: None, jobs["large"]):
    parents_job()
    if not os.fork():
        signal.alarm(40)
        print(json.dumps({name: attempt(job) for name, job in jobs.items()}), flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="workers are forked only on Linux")
def test_a_forked_worker_does_not_hang():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120)
    before_any_query, after_one = map(json.loads, run.stdout.splitlines())
    assert before_any_query == {"large": 10, "ids": 5, "join": 2, "frame": 1, "to polars": 1}
    assert (after_one.pop("large"), after_one.pop("ids")) == (10, 5)
    assert all('get_context("spawn")' in message for message in after_one.values())
