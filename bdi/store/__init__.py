"""Rows of JSON that survive a crash, in SQLite or PostgreSQL. This package knows nothing of what the rows mean."""

from bdi.store.base import CommitFailed, Row, RowKey, Store, StoreError, StoreInUse
from bdi.store.opening import Location, open_store, read_store

__all__ = ["CommitFailed", "Location", "Row", "RowKey", "Store", "StoreError", "StoreInUse", "open_store", "read_store"]
