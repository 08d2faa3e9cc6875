"""python dask_coding.py SOURCE OUTPUT LANG [SCHEDULER]: code a partitioned Parquet set that has a `text` column."""

import sys

import dask.dataframe
from dask.distributed import Client

from icdseq import Coder


def code_parquet(client: Client, source: str, output: str, lang: str) -> None:
    coder = Coder.load(threads=1)  # Dask runs a task on each core already.
    lines = dask.dataframe.read_parquet(source)
    columns = coder.code_frame(lines.head(1), lang).iloc[:0]
    on_workers = client.scatter(coder, broadcast=True)
    lines.map_partitions(lambda part, coder: coder.code_frame(part, lang), on_workers, meta=columns).to_parquet(output)


if __name__ == "__main__":
    source, output, lang, *scheduler = sys.argv[1:]
    with Client(*scheduler) if scheduler else Client(host="127.0.0.1", dashboard_address=None) as client:
        code_parquet(client, source, output, lang)
