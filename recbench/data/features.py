"""A table of attributes as a sparse matrix."""

import numpy as np
from scipy import sparse

from recbench.arrays import Array, Sparse
from recbench.data.attributes import Attribute, Attributes


def encode(table: Attributes) -> Sparse:
    """Rows × features, in float32. Each column adds at most about 1 to a row's length."""
    blocks = [_encoded(column) for column in table.columns.values() if column.kind != "label"]
    empty = sparse.csr_array((len(table.ids), 0), dtype=np.float32)
    return sparse.csr_array(sparse.hstack([empty, *blocks], "csr", np.float32))


def _encoded(column: Attribute) -> Sparse:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    if column.kind == "vector":
        return sparse.csr_array(normalize(np.nan_to_num(column.values)))
    if column.kind in ("number", "date"):
        return _ranked(column.values)
    terms = {"text": "word", "tags": list, "category": lambda value: [value] if value else []}
    most = max(len(column.values) - (column.kind == "text"), 1)  # a word of every row says nothing
    vectorizer = TfidfVectorizer(
        analyzer=terms[column.kind], min_df=2, max_df=most, dtype=np.float32
    )
    try:
        return sparse.csr_array(vectorizer.fit_transform(column.values))
    except ValueError:  # no term is left
        return sparse.csr_array((len(column.values), 0), dtype=np.float32)


def _ranked(values: Array, knots: int = 6) -> Sparse:
    """A value lies between two of a few quantiles, and is shared between them by nearness."""
    rows = np.flatnonzero(np.isfinite(values))
    if np.isin(values[rows], (0, 1)).all():  # a flag, which says little where it is unset
        return sparse.csr_array(values[:, None] == 1, dtype=np.float32)
    ordered = np.sort(values[rows])
    ranks = sum(np.searchsorted(ordered, values[rows], side) for side in ("left", "right")) / 2
    below, share = np.divmod(ranks / max(len(rows), 1) * (knots - 1), 1)
    cells = np.tile(rows, 2), np.concatenate([below, below + 1]).astype(int)
    return sparse.csr_array((np.concatenate([1 - share, share]), cells), (len(values), knots))
