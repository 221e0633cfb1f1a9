"""Runs on a real Dask cluster, which these tests start on the loopback interface."""

import os
import socket
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

from workbench.experiments.grid import Cell, ClusterError, FailedCellsWarning, run_grid

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def local_cluster(n_workers, **options):
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"allowed_failures": 0, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


def test_a_cluster_gives_the_local_table_even_when_workers_die(tmp_path):
    def score(k, X, y, fuse):
        if k == 0:
            raise ValueError("no neighbours")
        if k == 3 and not fuse.exists():  # an accident, which does not happen again
            fuse.touch()
            os._exit(1)
        if k == 5:
            os._exit(1)
        X_train, X_test, y_train, y_test = train_test_split(X, y)  # seeded by the cell
        model = KNeighborsClassifier(k).fit(X_train, y_train)
        return {"accuracy": model.score(X_test, y_test), "checksum": np.sum(X_test)}

    X, y = load_iris(return_X_y=True)
    inputs = {"X": X, "y": y, "fuse": tmp_path / "fuse"}
    cells = [Cell(score, {"k": k}, inputs, seed=k) for k in range(8)]
    with local_cluster(2) as cluster, pytest.warns(FailedCellsWarning, match="2 of 8"):
        remote = run_grid(cells, tmp_path / "a", scheduler=cluster.scheduler_address, timeout=120)
    assert inputs["fuse"].exists()
    with pytest.warns(FailedCellsWarning, match="2 of 8"):
        local = run_grid(cells, tmp_path / "b")

    assert remote["checksum"].nunique() == 6
    assert len(list((tmp_path / "a" / "cells").iterdir())) == 8
    pd.testing.assert_frame_equal(*(t.drop(columns="cell_seconds") for t in (remote, local)))


def test_a_cluster_without_workers_is_an_error_and_not_a_hang(tmp_path):
    with local_cluster(0) as cluster, pytest.raises(ClusterError, match="no worker"):
        run_grid([Cell(dict)], tmp_path, scheduler=cluster.scheduler_address, timeout=2)


def test_losing_the_scheduler_is_an_error_and_not_a_hang(tmp_path, monkeypatch):
    submit = distributed.Client.submit
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),  # or closing takes 30 s
        local_cluster(1, processes=False, protocol="tcp://") as cluster,
    ):
        closing = threading.Thread(target=cluster.sync, args=[cluster.scheduler.close])

        def submit_then_close(*args, **kwargs):
            future = submit(*args, **kwargs)
            if closing.ident is None:
                closing.start()
            return future

        monkeypatch.setattr(distributed.Client, "submit", submit_then_close)
        cells = [Cell(dict, {"x": x}) for x in range(500)]
        with pytest.raises(ClusterError, match="run again to resume"):
            run_grid(cells, tmp_path, scheduler=cluster.scheduler_address, timeout=2)
        closing.join()


def test_an_unreachable_scheduler_is_named(tmp_path):
    with socket.socket() as reserved:  # bound but not listening, so nobody else has this port
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"No Dask scheduler answered at '{address}'"):
            run_grid([Cell(dict)], tmp_path, scheduler=address, timeout=0.3)


def test_a_missing_dask_is_explained(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ClusterError, match="pip install distributed"):
        run_grid([Cell(dict)], tmp_path, scheduler="never used")
