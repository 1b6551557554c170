"""A real Dask scheduler and worker processes, on loopback."""

import os
import subprocess
import sys
import time
from pathlib import Path

import distributed
import pytest
from making import write_tiff

import nephrokit
from nephrokit import BatchError, NephrokitError, cluster

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(n_workers=0, protocol="tcp", **LOOPBACK) as running:
        yield running.scheduler


@pytest.fixture
def workers(scheduler):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.address, "--no-nanny"]
    command += ["--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    processes = {name: subprocess.Popen([*command, f"--name={name}"], cwd="/") for name in "ab"}
    yield processes
    for process in processes.values():
        process.kill()
        process.wait()


def test_slides_end_as_in_a_local_run_though_a_worker_is_killed(
    scheduler, workers, cortex, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for n, name in enumerate(["a/same.tif", "b/same.tif", "c.tif", "d.tif", "e.tif"]):
        write_tiff(Path("slides", name), cortex[:300, 100 * n :][:, :300], mpp=1)
    Path("slides/bad.svs").write_text("text")
    killed = []

    def kill_a_busy_worker(step, done):
        busy = [worker.name for worker in list(scheduler.workers.values()) if worker.processing]
        if done and len(busy) == 2 and not killed:
            workers[busy[0]].kill()
            killed.append(busy[0])

    def analyze(out, **options):
        with pytest.raises(BatchError, match=r"bad\.svs is damaged") as raised:
            nephrokit.analyze("slides", out, **options)
        assert len(raised.value.failures) == 1
        return raised.value.results

    deadline = time.monotonic() + 120
    while len(scheduler.workers) < 2:
        assert time.monotonic() < deadline, "the workers did not start"
        time.sleep(0.1)
    remote = analyze("remote", scheduler=scheduler.address, progress=kill_a_busy_worker)
    assert killed and len(remote) == 5
    for theirs, ours in zip(remote, analyze("local"), strict=True):
        assert theirs.folder.name == ours.folder.name and theirs.summary["tubules"] > 0
        for name in ours.record.files.keys() - {"morphometry.xlsx"}:  # which holds the time
            assert (theirs.folder / name).read_bytes() == (ours.folder / name).read_bytes()
    assert len(list(Path("remote").iterdir())) == 5

    (remote[0].folder / "summary.csv").unlink()
    resumed = analyze("remote", scheduler=scheduler.address)
    assert [result.skipped for result in resumed] == [False, True, True, True, True]


def fail_once(slide, cores):
    if not slide.exists():
        slide.touch()
        raise OSError("stale file handle")
    return slide.name


def test_a_passing_fault_is_retried(tmp_path):
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", **LOOPBACK
    ) as local:
        address, slides = local.scheduler_address, [tmp_path / "a"]
        assert list(cluster.on_workers(fail_once, slides, tmp_path, address, print)) == ["a"]


def test_workers_of_one_machine_take_a_gpu_each(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def new_worker():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
        return cluster.claim_gpu.__wrapped__(), os.environ["CUDA_VISIBLE_DEVICES"]

    locks, gpus = zip(new_worker(), new_worker(), new_worker(), strict=True)
    locks[1].close()  # that worker dies
    assert [*gpus, new_worker()[1]] == ["3", "5", "3", "5"]


def test_a_missing_scheduler_file_is_named(biopsy, tmp_path):
    with pytest.raises(NephrokitError, match=r"scheduler\.json does not exist"):
        nephrokit.analyze(biopsy, tmp_path / "out", scheduler=tmp_path / "scheduler.json")
