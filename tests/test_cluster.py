"""One job on real Dask processes."""

import os
import pickle
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import dask
import numpy as np
import pytest
import trustme
from threadpoolctl import threadpool_info

import causalwire as cw
from causalwire_server.cluster import cluster_for_job, connection, dispatch, job
from causalwire_server.cluster.entry import entry_point
from causalwire_server.cluster.packing import pack
from causalwire_server.engines.context import Context, _Spread
from tests.dask_cluster import running_cluster
from tests.service.harness import assert_same_graph, chain, eventually, long_job, running_server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("dask")) as running:
        running.add_worker(threads=2, wait=False)
        running.add_worker()
        yield running


@pytest.fixture
def moved(monkeypatch):
    """Sends every map that may travel to the cluster, however small, and lists their stages."""
    stages, work_here, fold = [], _Spread.work_here, Context.fold

    def recording(self, stage, work, items, collect):
        if self._cluster and len(items) > 1:
            stages.append(stage)
        fold(self, stage, work, items, collect)

    monkeypatch.setattr(Context, "fold", recording)
    monkeypatch.setattr(_Spread, "work_here", lambda self: self._cluster or work_here(self))
    monkeypatch.setattr(job, "ROUND_TRIPS_SECONDS", 0)
    monkeypatch.setattr(job, "BYTES_PER_SECOND", np.inf)
    return stages


def mapped(cluster, work, items):
    with cluster_for_job(cluster.address) as remote:
        return Context(cluster=remote).map("Testing", work, items)


def running_tasks(cluster):
    by_worker = cluster.observer.run(lambda dask_worker: len(dask_worker.active_keys))
    return list(by_worker.values())


def is_clear(cluster):
    def held(dask_worker):
        remote = sys.modules.get("causalwire_server.cluster.remote")
        unpacked = len(remote._arrays) + len(remote._works) if remote else 0
        return unpacked + len(dask_worker.data) + len(dask_worker.active_keys)

    on_scheduler = cluster.observer.run_on_scheduler(
        lambda dask_scheduler: len(dask_scheduler.tasks)
    )
    return not on_scheduler and not any(cluster.observer.run(held).values())


def keys_made(cluster, kind):
    def count(dask_scheduler):
        keys = {entry[0] for entry in dask_scheduler.transition_log}
        return sum(key.startswith(f"causalwire-{kind}-") for key in keys)

    return cluster.observer.run_on_scheduler(count)


def holed(values):
    return np.where(np.random.default_rng(1).random(values.shape) < 0.02, np.nan, values)


@pytest.mark.parametrize(
    ("data", "engine", "options", "stage"),
    [
        (chain(700, 270), cw.Granger(lags=1), {}, "Testing targets"),
        (holed(chain(200, 60)), cw.Granger(), {}, "Testing targets"),
        (chain(2200, 70), cw.Granger(lags=1, method="pairwise"), {}, "Fitting targets"),
        (chain(2200, 70), cw.Granger(lags=1, method="lasso"), {}, "Fitting targets"),
        (chain(), cw.Granger(bootstrap=60), {}, "Simulating the fitted model"),
        (chain(), cw.Granger(frequencies=8), {}, "Computing spectra"),
        (holed(chain(1500, 6)), cw.DBN(lags=2, model="linear"), {}, "Fitting decay and noise"),
        (chain(), cw.DBN(model="discrete"), {}, "Averaging over parents"),
        (chain(), cw.FModel(lags=1), {}, "Averaging over parents"),
        (chain(1000, 8), cw.MIIC(), {}, "Testing pairs"),
        (np.sign(chain(300, 100)), cw.MIIC(), {}, "Testing pairs"),
        (chain(), cw.Consensus(), {}, "Averaging over parents"),
        (chain(), cw.Granger(), {"resamples": 5}, "Resampling"),
    ],
    ids=lambda value: getattr(value, "name", value if isinstance(value, str) else ""),
)
def test_the_graph_equals_the_local_one(cluster, moved, data, engine, options, stage):
    spread = cw.infer(data, engine, all_pairs=True, scheduler=cluster.address, **options)
    assert stage in moved
    assert_same_graph(spread, cw.infer(data, engine, all_pairs=True, **options))
    eventually(lambda: is_clear(cluster))


def test_a_comparison_equals_the_local_one(cluster, moved):
    first, second = np.split(chain(800, 130), 2)
    spread = cw.compare(first, second, all_pairs=True, scheduler=cluster.address)
    assert moved
    assert_same_graph(spread, cw.compare(first, second, all_pairs=True))


def test_views_keep_their_values_and_layout():
    whole = np.arange(24_000.0).reshape(40, 20, 30)
    stretched = np.broadcast_to(whole[0, 0], (3, 30))
    for view in whole[:, 3], whole[::-2, :, 4], whole.T[1:5], whole[:, :1, :2], stretched:
        copy = pickle.loads(pack(view))
        np.testing.assert_array_equal(copy, view)
        assert not copy.flags.forc
        assert np.array_equal(np.argsort(copy.strides), np.argsort(view.strides)) or 1 in view.shape
        assert np.array_equal(np.sign(copy.strides), np.sign(view.strides))
        assert copy.base.nbytes <= 3 * view.nbytes


def test_every_thread_of_every_worker_works_with_one_blas_thread(cluster, moved, tmp_path):
    def meet(item):
        (tmp_path / str(item)).touch()
        eventually(lambda: len(list(tmp_path.iterdir())) == 3)
        pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return os.getpid(), set(pools)

    processes, blas_threads = zip(*mapped(cluster, meet, range(3)), strict=True)
    assert set(processes) == {worker.pid for worker in cluster.workers}
    assert blas_threads == ({1},) * 3


def test_an_array_travels_once_unless_it_changes(cluster, moved):
    large = np.ones(2**20 + 1)
    with cluster_for_job(cluster.address) as remote:
        context, before = Context(cluster=remote), keys_made(cluster, "data")
        assert context.map("", lambda item: large[item], range(20)) == [1] * 20
        assert context.map("", lambda item: -large[item], range(20)) == [-1] * 20
        # The array's three chunks, and one for each map's work.
        assert keys_made(cluster, "data") - before == 3 + 2
        large[1] = 5
        assert context.map("", lambda item: large[item], range(2)) == [1, 5]
    eventually(lambda: is_clear(cluster))


def test_quick_work_stays_here(cluster):
    assert mapped(cluster, lambda item: os.getpid(), range(4)) == [os.getpid()] * 4


def test_a_refusal_comes_back_as_itself_and_is_not_logged(cluster, moved):
    def refuse(item):
        if item >= 2:
            raise cw.InvalidInput(f"BRCA{item} is redundant.", "REDUNDANT_VARIABLE")

    with pytest.raises(cw.InvalidInput, match=r"^BRCA2 is redundant\.$") as caught:
        mapped(cluster, refuse, range(9))
    assert caught.value.reason == "REDUNDANT_VARIABLE"
    with pytest.raises(KeyError, match="BRCA1"):
        mapped(cluster, lambda item: {}[item], ["BRCA1", "BRCA2"])
    eventually(lambda: is_clear(cluster))
    assert "BRCA" not in cluster.log.read_text()


def test_cancellation_stops_blocks_that_are_running(cluster, moved):
    with cluster_for_job(cluster.address) as remote, ThreadPoolExecutor() as pool:
        context = Context(cluster=remote)
        stop = context.stop

        def until_stopped(item):
            while not stop[0]:
                time.sleep(0.01)

        call = pool.submit(context.map, "", until_stopped, range(50))
        eventually(lambda: sum(running_tasks(cluster)) == 3)
        stop[0] = 1
        with pytest.raises(cw.Cancelled):
            call.result()
    eventually(lambda: is_clear(cluster))


def test_a_server_uses_the_cluster_and_frees_it_at_a_deadline(cluster, tmp_path):
    flags = "--cores", "1", "--scheduler", cluster.address
    with running_server(tmp_path, *flags) as server, cw.Client(server.address) as client:
        # Dask is loaded before any call, as its thread shows.
        assert all(worker.num_threads() >= 3 for worker in server.workers())
        before = keys_made(cluster, "blocks")
        call = chain(300, 10), cw.DBN()
        assert_same_graph(client.infer(*call, resamples=12), cw.infer(*call, resamples=12))
        assert keys_made(cluster, "blocks") > before
        with pytest.raises(cw.DeadlineExceeded):
            client.infer(**long_job(), timeout=1)
        eventually(lambda: is_clear(cluster))


def test_a_job_ends_with_the_process_that_submitted_it(cluster):
    program = "import sys, causalwire as cw; from tests.service.harness import long_job;"
    program += "cw.infer(**long_job(), scheduler=sys.argv[1])"
    root = Path(__file__).parents[1]
    with subprocess.Popen([sys.executable, "-c", program, cluster.address], cwd=root) as submitter:
        try:
            eventually(lambda: sum(running_tasks(cluster)) == 3)
        finally:
            submitter.kill()
    eventually(lambda: is_clear(cluster))


def test_tls_comes_from_the_configuration_of_dask(moved, monkeypatch, tmp_path):
    authority, identity = trustme.CA(), tmp_path / "identity.pem"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("dask.test").private_key_and_cert_chain_pem.write_to_path(identity)
    settings = {f"{role}__CERT": identity for role in ("SCHEDULER", "WORKER")}
    for name, path in (settings | {"CA_FILE": tmp_path / "ca.pem"}).items():
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{name}", str(path))
    own = {"ca-file": str(tmp_path / "ca.pem"), "client.cert": str(identity)}
    with (
        dask.config.set({f"distributed.comm.tls.{name}": path for name, path in own.items()}),
        running_cluster(tmp_path, protocol="tls") as secure,
    ):
        worker = secure.add_worker(wait=False)
        assert secure.address.startswith("tls://")
        assert mapped(secure, lambda item: os.getpid(), range(2)) == [worker.pid] * 2


def test_a_worker_of_another_version_is_named(cluster, moved, monkeypatch):
    monkeypatch.setattr(dispatch, "__version__", "99")
    with pytest.raises(cw.Unavailable, match=f"has causalwire {cw.__version__}.*99") as caught:
        mapped(cluster, abs, range(2))
    assert caught.value.reason == "CLUSTER_MISMATCH"


def test_a_worker_without_causalwire_says_so():
    program = "import pickle, sys; sys.modules['causalwire'] = None;"
    program += "print(pickle.load(sys.stdin.buffer)('1', b''))"
    entry = cloudpickle.dumps(entry_point())
    said = subprocess.check_output([sys.executable, "-c", program], input=entry)
    assert said.startswith(b"cannot import causalwire")


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(cw.Unavailable, match=address) as caught:
            cw.infer(chain(), scheduler=address)
    assert caught.value.reason == "CLUSTER_UNREACHABLE"


def test_dask_is_not_imported_without_a_scheduler():
    program = "import sys, numpy, causalwire as cw;"
    program += "cw.infer(numpy.random.default_rng(0).normal(size=(50, 3)), cw.Granger());"
    program += "assert not {'dask', 'distributed'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)


# The last two tests harm the cluster.


def test_killing_the_worker_that_got_the_data_changes_nothing(cluster, moved, tmp_path):
    large, death = np.arange(2.0**17), tmp_path / "death"

    def fatal_once(item):
        if item == 0 and not death.exists():
            death.touch()
            os.kill(os.getpid(), 9)
        return large[item]

    assert mapped(cluster, fatal_once, range(40)) == list(range(40))
    assert sum(worker.poll() is None for worker in cluster.workers) == 1
    eventually(lambda: is_clear(cluster))


def test_a_lost_scheduler_fails_one_job_and_its_successor_is_used(cluster, moved, monkeypatch):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(mapped, cluster, time.sleep, [100, 100])
        eventually(lambda: any(running_tasks(cluster)))
        cluster.observer.close()
        cluster.scheduler.kill()
        with pytest.raises(cw.Unavailable, match="Cannot reach"):
            call.result()
    cluster.stop()
    cluster.start(port=cluster.address.rpartition(":")[2])
    with monkeypatch.context() as patch:
        patch.setattr(dispatch, "PATIENCE_SECONDS", 0.4)
        with pytest.raises(cw.Unavailable, match="no workers"):
            mapped(cluster, abs, [-1, -2])
    cluster.add_worker(wait=False)
    assert mapped(cluster, abs, [-1, -2]) == [1, 2]
