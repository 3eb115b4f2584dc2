"""BLAS has one thread while poolwise works, and afterwards as many as the caller had set."""

import threading

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

import poolwise
from poolwise.numerics.blas import one_blas_thread
from poolwise.progress import listener


def threads():
    return {each["num_threads"] for each in threadpool_info() if each["internal_api"] == "openblas"}


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    if not threads():
        pytest.skip("NumPy has another BLAS here.")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    with threadpool_limits(2, "blas"):
        # A call in which nothing else happens leaves any thread free to change the setting.
        with one_blas_thread():
            pass
        yield


def test_a_command_has_one_thread_and_puts_the_setting_back():
    seen = set()
    token = listener.set(lambda *_: seen.update(threads()))
    table = {"zone": list("aabb"), "site": [1, 2, 3, 4], "y": [0, 2, 1, 3]}
    poolwise.estimate(table, by="zone", cluster="site", positives="y", pools=5, size=10)
    listener.reset(token)
    assert seen == {1}
    assert threads() == {2}


def test_an_error_puts_it_back_too():
    with pytest.raises(poolwise.InputError):
        poolwise.estimate(positives=6, pools=5, size=10)
    assert threads() == {2}


def test_of_calls_that_overlap_the_last_to_end_puts_it_back():
    begun, may_end = threading.Event(), threading.Event()

    def later_call():
        with one_blas_thread():
            begun.set()
            may_end.wait()

    other = threading.Thread(target=later_call)
    with one_blas_thread():
        other.start()
        begun.wait()
    meanwhile = threads()
    may_end.set()
    other.join()
    assert meanwhile == {1}
    assert threads() == {2}
