"""The memory that jobs take on a server, against the estimate by which it admits them.

python -m benchmarks.memory
"""

import numpy as np

import causalwire as cw
from benchmarks.measure import peak_growth, processes_of, row, table, warm_server
from causalwire.call import Plan
from causalwire.wire.requests import encode_header
from causalwire_server.service.cost import Demand

JOBS = [
    ((200_000, 50), cw.Granger(), {}),
    ((50_000, 50), cw.Granger(lags=10), {}),
    ((5000, 1000), cw.Granger(lags=2), {}),
    ((5000, 1000), cw.Granger(lags=2), {"all_pairs": True}),
    ((4000, 200), cw.Granger(method="kernel"), {}),
    ((100, 3000), cw.Granger(method="pairwise"), {}),
    ((100, 2000), cw.Granger(method="lasso"), {}),
    ((40, 1500), cw.DBN(), {}),
    ((20_000, 30), cw.DBN(), {}),
    ((60, 1000), cw.FModel(), {}),
    ((100_000, 100), cw.MIIC(), {}),
    ((300, 2000), cw.MIIC(), {}),
    ((300, 400), cw.MIIC(lags=3), {}),
    ((300, 150), cw.MIIC(lags=10), {}),
]


def main():
    table("Rows x variables", "Engine", "Options", "Used", "Estimated", "Used / estimated")
    with warm_server() as (client, server):
        for shape, engine, options in JOBS:
            values = np.random.default_rng(0).normal(size=shape)
            if isinstance(engine, cw.MIIC):
                values = np.sign(values)
            (job,) = Plan.of(engine, options).call(values).jobs
            estimate = Demand(encode_header(job)).cost(shape[0]).bytes
            used = peak_growth(
                lambda job=job, options=options: client.infer(job.dataset, job.engine, **options),
                processes_of(server),
            )
            given = {k: v for k, v in engine.as_dict().items() if k in ("lags", "method")}
            sizes = (f"{each / 1e6:,.0f} MB" for each in (used, estimate))
            name = " x ".join(f"{each:,}" for each in shape)
            row(name, engine.name, given | options or "", *sizes, f"{used / estimate:.2f}")


if __name__ == "__main__":
    main()
