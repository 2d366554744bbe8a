"""A real Dask scheduler and its workers, each a process of its own, on loopback."""

import subprocess
import sys
from contextlib import ExitStack

from distributed import Client

from tests.serving import ROOT, free_port

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """`with Cluster() as cluster:` gives `.address`, `.workers`, `.scheduler` and a `.client`."""

    def __init__(self, workers=2):
        self.port = free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"
        self._count = workers

    def __enter__(self):
        with ExitStack() as self._stack:
            self.scheduler = self._start("dask_scheduler", "--port", str(self.port))
            self.workers = [
                self._start(
                    "dask_worker", self.address, "--nthreads=1", "--no-nanny", f"--name=w{index}"
                )
                for index in range(self._count)
            ]
            self.client = Client(self.address, timeout=120, set_as_default=False)
            self._stack.enter_context(self.client)
            if self._count:
                self.client.wait_for_workers(self._count, timeout=120)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kill_busy_worker(self):
        """SIGKILL for a worker that has tasks in hand. Raises if none has."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        busy = [address for address, tasks in self.client.processing().items() if tasks]
        process = self.workers[int(workers[busy[0]]["name"][1:])]
        process.kill()
        process.wait()

    def _start(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *_LOOPBACK]
        process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process
