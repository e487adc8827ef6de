"""ncfast's threads inside other people's programs."""

import ctypes
import os
import subprocess
import sys
import threading
from textwrap import dedent

import numpy as np
import pytest

import ncfast

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and masks")


def output_of(program, **variables):
    command = [sys.executable, "-c", dedent(program)]
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    done = subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_interpreter_exits_under_a_busy_daemon_thread():
    assert output_of("""
        import threading, numpy as np, ncfast
        X = np.random.default_rng(0).normal(size=(3000, 24))
        model, started = ncfast.KMeans(40, max_iter=1, tol=0).fit(X), threading.Event()
        def answer_for_ever():
            while model.predict(X).size:
                started.set()
        threading.Thread(target=answer_for_ever, daemon=True).start()
        print(started.wait())""") == ["True"]


@linux_only
def test_a_fit_goes_on_with_the_threads_that_the_system_allows():
    many, one = output_of("""
        import resource, time, numpy as np, ncfast
        X = np.random.default_rng(0).normal(size=(30_000, 32))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 600 * 2**20,) * 2)
        model = ncfast.KMeans(400, init=X[:400], max_iter=1, tol=0, n_threads=1).fit(X)
        for threads in (1000, 1):
            while True:
                try:
                    print(model.set_params(n_threads=threads).predict(X).sum())
                    break
                except MemoryError:  # The trial of the threads may take the room for a moment.
                    pass
            time.sleep(0.2)""")
    assert many == one


@linux_only
def test_binding_threads_after_scikit_learn_leaves_all_processors():
    program = "import sklearn.cluster, ncfast; print(ncfast._core.config()['max_threads'])"
    assert output_of(program, OMP_PROC_BIND="true") == output_of(program)


@linux_only
@pytest.mark.filterwarnings("ignore:.*max_time")
def test_a_fit_in_another_thread_goes_on_while_the_gil_is_held():
    X = np.random.default_rng(0).normal(size=(300, 4))
    options = {"solver": "adam", "alpha": 0, "max_iter": 10**7, "tol": 0, "max_time": 1.5}
    net = ncfast.MLPRegressor((8,), n_threads=1, **options)
    worker = threading.Thread(target=net.fit, args=(X, X[:, 0]))
    worker.start()
    worker.join(0.5)
    holding_the_gil, status = ctypes.PyDLL(None), ctypes.create_string_buffer(200)
    stat = os.open(f"/proc/self/task/{worker.native_id}/stat", os.O_RDONLY)
    holding_the_gil.usleep(200_000)
    holding_the_gil.read(stat, status, len(status))
    os.close(stat)
    worker.join()
    assert status.raw.rpartition(b")")[2].split()[0] == b"R"  # Running, where a wait is "S".
