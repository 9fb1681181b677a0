"""Real `dask scheduler` and `dask worker` processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

from tests.service.harness import eventually


class Cluster:
    """`observer` is a Dask client for looking at the cluster, and `log` holds all its output."""

    def __init__(self, directory):
        self._directory, self.log = directory, directory / "dask.log"
        self.workers, self.scheduler, self.observer = [], None, None

    def start(self, port=0, protocol="tcp"):
        contact = self._directory / "scheduler.json"
        contact.unlink(missing_ok=True)
        self.scheduler = self._spawn(
            "scheduler",
            *("--port", str(port), "--protocol", protocol, "--scheduler-file", str(contact)),
        )
        eventually(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]
        self.observer = Client(self.address, set_as_default=False)

    def add_worker(self, threads=1, core=None, wait=True):
        self.workers.append(
            self._spawn("worker", self.address, "--no-nanny", "--nthreads", str(threads))
        )
        if core is not None:
            os.sched_setaffinity(self.workers[-1].pid, [core])
        if wait:
            living = sum(worker.poll() is None for worker in self.workers)
            eventually(lambda: len(self.observer.nthreads()) == living)
        return self.workers[-1]

    def stop(self):
        if self.observer is not None:
            self.observer.close()
        for process in filter(None, [self.scheduler, *self.workers]):
            process.kill()
            process.wait()
        self.workers = []

    def _spawn(self, *arguments):
        private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        settings = {
            "DASK_TEMPORARY_DIRECTORY": str(self._directory),
            # Tests count tasks in the scheduler's log of transitions.
            "DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH": "100000",
        }
        with self.log.open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *private],
                stdout=log,
                stderr=log,
                env=os.environ | settings,
            )


@contextmanager
def running_cluster(directory, **options):
    """A scheduler, with no workers yet."""
    cluster = Cluster(directory)
    try:
        cluster.start(**options)
        yield cluster
    finally:
        cluster.stop()
