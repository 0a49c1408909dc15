"""Parquet to and from bytes, which can be hashed and checked before they are trusted."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq


def to_parquet(table: pa.Table, footer: Mapping[str, str] | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_statistics=False) as parquet:
        parquet.write_table(table)
        parquet.add_key_value_metadata(footer or {})
    return sink.getvalue().to_pybytes()


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    """Leaves out any of `columns` that the file lacks. Raises ValueError if it is no Parquet file."""
    try:
        # Arrow's thread pool does not survive the fork of a trainer's data loader.
        return pq.ParquetFile(pa.BufferReader(data), pre_buffer=False).read(columns, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(str(error)) from None


def footer_of(data: bytes, key: str) -> str:
    return (pq.read_metadata(pa.BufferReader(data)).metadata or {}).get(key.encode(), b"").decode()
