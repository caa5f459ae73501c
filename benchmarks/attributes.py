"""What attributes and links gain, and what they cost when they say nothing. Prints Markdown.

python benchmarks/attributes.py [ratings] [new-items]
"""

import logging
import sys
from dataclasses import replace

import numpy as np

import recbench

RATED = {"ml-100k": "official(1)", "filmtrust": "kfold(5)"}
LIGHTFM = "lightfm(factors=64, epochs=20, item_ids=false)"
"""Its other settings are tuned."""
TRIALS = 8


def shuffled(data, rng):
    """The same tables and links, each given to other ids."""
    users, items = (
        tuple(replace(table, ids=rng.permutation(table.ids)) for table in tables)
        for tables in (data.user_tables, data.item_tables)
    )
    links = data.links
    if links:
        ends = np.concatenate([links.sources, links.targets])
        ids, places = np.unique(ends, return_inverse=True)
        sources, targets = np.split(rng.permutation(ids)[places], 2)
        links = replace(links, sources=sources, targets=targets)
    return data.replace(user_tables=users, item_tables=items, links=links)


def rows(data, models, split, **options):
    board = recbench.compare(data, models, split=split, threads=1, jobs=1, **options)
    return [(row, row.metrics[board.metric]) for row in board.rows]


def ratings():
    print("| RMSE | Model | Without | With | Shuffled |\n| --- | --- | --: | --: | --: |")
    for name, split in RATED.items():
        data = recbench.load(name)
        variants = (
            recbench.load(name, attributes=False),
            data,
            shuffled(data, np.random.default_rng(0)),
        )
        for model in ("bpmf", "xgboost-bpmf"):
            errors = " | ".join(f"{rows(v, [model], split)[0][1]:.4f}" for v in variants)
            print(f"| {name}, `{split}` | `{model}` | {errors} |", flush=True)


def new_items():
    print("| citeulike-a, `cold-items` | nDCG@10 | Fit and lists, s |\n| --- | --: | --: |")
    for model, trials in (("content", 0), ("lightfm", 0), (LIGHTFM, TRIALS)):
        ((row, figure),) = rows("citeulike-a", [model], "cold-items", tune=trials)
        seconds = row.fit_seconds + row.predict_seconds
        print(f"| `{row.label}` | {figure:.4f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    logging.disable()
    parts = {"ratings": ratings, "new-items": new_items}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
