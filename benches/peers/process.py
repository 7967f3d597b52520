"""A whole analysis as a short script would do it, printing its standard errors as JSON.

usage: process.py FILE

Each branch imports only what it uses, since imports are part of the time.
"""

import json
import sys


def affairs(path: str) -> tuple[str, list[float]]:
    import pandas as pd
    import statsmodels.api as sm

    data = pd.read_csv(path)
    fit = sm.Logit(data.pop("affairs") > 0, sm.add_constant(data)).fit(disp=0)
    return "statsmodels, Hessian only", list(fit.bse)


def linear(path: str) -> tuple[str, list[float]]:
    import polars as pl
    import polars_ds as pds

    readers = {"csv": "csv", "parquet": "parquet", "arrow": "ipc", "xlsx": "excel"}
    data = getattr(pl, "read_" + readers[path.rsplit(".")[-1]])(path)
    table = pds.lin_reg_report(*data.columns[1:], target="y", add_bias=True).alias("table")
    *slopes, intercept = data.select(table).unnest("table")["std_err"]
    return "polars and polars-ds", [intercept, *slopes]


if __name__ == "__main__":
    peer, errors = (affairs if sys.argv[1].endswith("fair.csv") else linear)(sys.argv[1])
    print(json.dumps({"peer": peer, "seconds": 0, "answer": errors}))
