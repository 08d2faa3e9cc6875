"""Tables in CSV, TSV, workbooks, Parquet and JSON Lines: their headers, cells and results."""
