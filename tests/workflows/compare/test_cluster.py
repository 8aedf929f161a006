"""A real scheduler, and workers in processes of their own, all on loopback."""

import socket
import subprocess
import sys

import distributed
import pytest

import rlrobot
from rlrobot.comparison import workers
from rlrobot.paths import PACKAGE

SWEEP = {"algo": "q-learning", "grid": {"gamma": [0.9, 0.99]}, "steps": 200_000, "seeds": 12}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    scratch = tmp_path_factory.mktemp("dask")
    with distributed.LocalCluster(
        n_workers=0, scheduler_kwargs={"dashboard": False}, **local
    ) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        command += ["--nthreads=1", "--no-nanny", f"--local-directory={scratch}"]
        cluster.started = {
            name: subprocess.Popen([*command, f"--name={name}"], cwd=PACKAGE.parent)
            for name in ("first", "second")
        }
        try:
            cluster.wait_for_workers(2, timeout=120)
            yield cluster
        finally:
            for process in cluster.started.values():
                process.kill()
                process.wait()


def test_a_worker_killed_in_mid_run_changes_no_result(cluster):
    class Saboteur(rlrobot.Monitor):
        killed = False

        def progress(self, done, total, status):
            busy = [w.name for w in list(cluster.scheduler.workers.values()) if w.processing]
            if done >= 2 and len(busy) == 2 and not self.killed:
                cluster.started[busy[0]].kill()
                self.killed = True

    expected = rlrobot.compare("classic", **SWEEP).rows()
    saboteur = Saboteur()
    found = rlrobot.compare("classic", cluster=cluster.scheduler_address, monitor=saboteur, **SWEEP)
    assert saboteur.killed
    assert len(cluster.scheduler.workers) == 1
    assert found.rows() == expected


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(workers, "source_digest", lambda: "another")
    with pytest.raises(rlrobot.BadInput, match="another rlrobot"):
        rlrobot.compare("classic", cluster=cluster.scheduler_address, **SWEEP)


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(rlrobot.BadInput, match="No Dask scheduler answers"):
            rlrobot.compare("classic", cluster=address, **SWEEP)
