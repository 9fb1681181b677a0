"""Run a call in the caller's own process."""

import threading
from contextlib import ExitStack

from causalwire.call import Call
from causalwire.errors import Cancelled, DeadlineExceeded
from causalwire.graph import Graph
from causalwire_server.analysis.pipeline import answer
from causalwire_server.cluster import cluster_for_job
from causalwire_server.engines.blas import single_threaded_blas
from causalwire_server.engines.context import Context
from causalwire_server.machine import available_cores


def analyse_here(call: Call) -> Graph:
    """Analyse on this process's cores, or on the call's cluster, under the call's timeout."""
    with single_threaded_blas(), ExitStack() as cleanup:
        cluster = cleanup.enter_context(cluster_for_job(call.plan.scheduler))
        context = Context(available_cores, on_progress=call.plan.report, cluster=cluster)
        if call.plan.timeout is not None:
            timer = threading.Timer(call.plan.timeout, context.stop.fill, [1])
            timer.start()
            cleanup.callback(timer.cancel)
        try:
            if cluster is not None:
                # A wrong address should show on the first small trial, not on the first large job.
                cluster.connect(context)
            return answer(call.jobs, context)
        except Cancelled:
            raise DeadlineExceeded(
                f"No graph within the timeout of {call.plan.timeout} s. Allow more time, or narrow "
                "the job with regulators or targets."
            ) from None
