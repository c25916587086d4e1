"""Fitting on a Dask cluster, with the same exact splits as on one machine. docs/cluster.md tells how."""

from collections.abc import Mapping
from typing import Any

from gainwood.errors import import_extra
from gainwood.record import Record


def fit_on_cluster(table: Any, target: Any, options: Mapping[str, Any]) -> Record:
    """`options` are those of `gainwood.fit`, with `cluster`."""
    for module in ("distributed", "dask.dataframe"):
        import_extra(module, "dask")
    from gainwood.cluster.procedure import fit

    return fit(table, target, options)


def lazily(method_name: str, record: Record, table: Any) -> Any:
    """`predict`, `predict_proba` or `apply` on a Dask DataFrame. Nothing is computed yet."""
    from gainwood.cluster.predict import by_partition

    return by_partition(method_name, record.tree, table)
