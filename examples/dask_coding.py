"""python dask_coding.py SOURCE OUTPUT LANG [SCHEDULER]: code a partitioned Parquet set of lines or certificates."""

import sys

import dask.dataframe
from dask.distributed import Client

from icdseq import Coder
from icdseq.corpora.formats import ReadOptions, open_frame


def code_parquet(client: Client, source: str, output: str, lang: str) -> None:
    coder = Coder.load(threads=1)  # Dask runs a task on each core already.
    rows = dask.dataframe.read_parquet(source)
    sample = rows.head(1, npartitions=-1)
    columns = coder.code_frame(sample, lang).iloc[:0]
    table = open_frame(sample, ReadOptions(lang))
    if table.has_certificates and table.layout != "certificates":
        # A certificate has several rows, which must meet in one partition and keep their order.
        rows = rows.assign(_row=1)
        rows = rows.assign(_row=rows["_row"].cumsum()).shuffle(sample.columns[table.columns["certificate"]])
        rows = rows.map_partitions(lambda part: part.sort_values("_row").drop(columns="_row"))
    on_workers = client.scatter(coder, broadcast=True)
    rows.map_partitions(lambda part, coder: coder.code_frame(part, lang), on_workers, meta=columns).to_parquet(output)


if __name__ == "__main__":
    source, output, lang, *scheduler = sys.argv[1:]
    with Client(*scheduler) if scheduler else Client(host="127.0.0.1", dashboard_address=None) as client:
        code_parquet(client, source, output, lang)
