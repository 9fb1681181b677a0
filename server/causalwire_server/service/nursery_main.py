"""The program of the nursery: load the engines, then fork a worker for each order."""

import gc
import logging
import os
import signal
import socket
import sys
from contextlib import suppress

from causalwire_server.analysis.pipeline import warm_up
from causalwire_server.service import logs
from causalwire_server.service.worker_main import work


def main(orders: socket.socket, scheduler: str | None) -> None:
    # Supervisors may signal every process of a service; the front process decides when we end.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    logs.configure("warning")
    warm_up()
    # Otherwise each worker's collector would write to, and so copy, the pages that they share.
    gc.freeze()
    signal.signal(signal.SIGCHLD, lambda *_: _collect(os.WNOHANG))
    while descriptors := socket.recv_fds(orders, 1, 2)[1]:
        if os.fork() == 0:
            try:
                orders.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                work(descriptors[0], descriptors[1], scheduler)
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
    logs.configure("error")
    _collect(0)
    os._exit(0)  # Tidying up the compiler would take a third of a second.


def _collect(wait_flags: int) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, wait_flags))[0]:
            if code := os.waitstatus_to_exitcode(ended[1]):
                logs.log(logging.WARNING, "worker_exited", exit_code=code)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2] or None)
