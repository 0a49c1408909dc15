"""Parquet to and from bytes, which can be hashed and checked before they are trusted."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq


def to_parquet(table: pa.Table, footer: Mapping[str, str] | None = None) -> bytes:
    """The table as a compressed Parquet file, with `footer` as its key-value metadata."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_statistics=False) as parquet:
        parquet.write_table(table)
        parquet.add_key_value_metadata(footer or {})
    return sink.getvalue().to_pybytes()


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    """Reads a Parquet file, or those of `columns` that it has. Raises ValueError if it is no such file."""
    try:
        # Arrow's thread pool does not survive the fork of a trainer's data loader.
        return pq.ParquetFile(pa.BufferReader(data), pre_buffer=False).read(columns, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(str(error)) from None


def footer_of(data: bytes, key: str) -> str:
    """The value of one key of a Parquet file's metadata, or "" if it has none."""
    return (pq.read_metadata(pa.BufferReader(data)).metadata or {}).get(key.encode(), b"").decode()
