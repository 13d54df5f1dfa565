import itertools
import os
import signal
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import pytest

from fedroute.model.errors import FedrouteError
from fedroute.sweep import Workers, sweep


@dataclass(frozen=True)
class Square:
    """Logs each attempt. The first attempt of a job with a ``fate`` meets it."""

    number: int
    log: Path
    fate: str = ""

    @property
    def key(self):
        return f"square-{self.number}"

    def run(self):
        first = str(self.number) not in attempts(self.log)
        with self.log.open("a") as file:
            file.write(f"{self.number}\n")
        if first and self.fate == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if first and self.fate == "interrupted":
            raise KeyboardInterrupt
        if self.fate == "signalled":
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
        if self.fate == "refused":
            raise FedrouteError("No such router.")
        return {"square": self.number**2}


def attempts(log):
    return log.read_text().split() if log.exists() else []


def squares(count):
    return [{"square": number**2} for number in range(count)]


@pytest.fixture
def log(tmp_path):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    return tmp_path / "log"


def test_an_interrupted_sweep_resumes_with_nothing_lost_or_repeated(tmp_path, log):
    jobs = [Square(number, log, "interrupted" if number == 3 else "") for number in range(6)]
    with pytest.raises(KeyboardInterrupt):
        sweep(jobs, Workers(1), tmp_path / "runs")
    assert sweep(jobs, Workers(1), tmp_path / "runs") == squares(6)
    assert attempts(log) == list("0123345")


def test_equal_jobs_run_once_and_a_torn_result_runs_again(tmp_path, log):
    jobs, advanced = [Square(2, log), Square(3, log), Square(2, log)], []
    assert sweep(jobs, Workers(1), tmp_path, advanced.append) == [{"square": n} for n in (4, 9, 4)]
    assert sum(advanced) == 3
    (tmp_path / "square-3.json").write_text('{"squ')
    assert sweep(jobs, Workers(1), tmp_path)[1] == {"square": 9}
    assert attempts(log) == list("233")


def test_a_lost_worker_loses_no_result_and_errors_reach_the_user(tmp_path, log):
    jobs, advanced = [Square(number, log, "killed" if number == 2 else "") for number in range(8)], []
    with Workers(2) as workers:
        assert sweep(jobs, workers, tmp_path / "runs", advanced.append) == squares(8)
        with pytest.raises(FedrouteError, match="No such router"):
            sweep([Square(9, log, "refused")], workers)
        assert sweep([Square(10, log, "signalled")], workers) == [{"square": 100}]  # Ctrl-C is not for them
    assert attempts(log).count("2") == 2 and attempts(log).count("10") == 1
    assert sum(advanced) == len(list((tmp_path / "runs").iterdir())) == 8


def test_by_default_only_long_work_leaves_this_process(log, monkeypatch):
    sent, clock = [], itertools.count()
    monkeypatch.setattr(
        Workers, "_from_cluster", lambda _, jobs: ((sent.append(j) or j, j.run()) for j in jobs)
    )
    monkeypatch.setattr("fedroute.sweep.time", SimpleNamespace(thread_time=lambda: next(clock)))  # 1 s a job
    for count, moved in (10, 0), (100, 98):
        assert sweep([Square(number, log) for number in range(count)], Workers()) == squares(count)
        assert len(sent) == moved


def test_a_cluster_runs_the_jobs_and_outlives_the_sweep(log):
    from distributed import LocalCluster

    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        for count in 2, 3:
            with Workers(scheduler=cluster.scheduler_address) as workers:
                assert sweep([Square(number, log) for number in range(count)], workers) == squares(count)


def test_an_absent_scheduler_is_named(log, monkeypatch):
    monkeypatch.setattr("fedroute.sweep.CONNECTING_S", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with Workers(scheduler=address) as workers, pytest.raises(FedrouteError, match=address):
            sweep([Square(1, log)], workers)
