"""Run the long maps of a job on a Dask cluster.

`job` decides what goes and `dispatch` keeps the workers fed, over a `connection`. `packing` turns
work into bytes, which `entry` hands to `remote` on a worker.
"""

from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from causalwire_server.cluster.job import ClusterJob


def cluster_for_job(scheduler: str | None) -> AbstractContextManager[ClusterJob | None]:
    """One job's use of a cluster, if there is one. Leaving it clears the job off the cluster."""
    if scheduler is None:
        return nullcontext()
    # Imported late, because Dask takes half a second to load.
    from causalwire_server.cluster.job import ClusterJob

    return closing(ClusterJob(scheduler))
