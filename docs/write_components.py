"""Writes components.md from the declarations: `python docs/write_components.py`."""

from pathlib import Path

import recbench
from recbench.registry.descriptions import description, parameter_rows

INTRODUCTION = """\
# Models and other components

<!-- Written by write_components.py. Edit the declarations, not this page. -->

`recbench list` shows what is installed, and `recbench list NAME` shows one entry of this page.
A spec names a component as a call: `pmf`, `pmf(factors=50)`, `ndcg@10`,
`stack(base=[fcm-pmf, pmf], learner=adaboost(learner=bp(hidden=100)))`.

- A value is a number, `true`, `false`, `none`, a word, quoted text, a `[list]` or a spec.
- Only the first argument may go unnamed, and `@10` means `k=10`. A spec nests 32 levels at most.
- A keyword replaces a whole parameter. A dotted one changes a leaf, and a number picks from a list:
  `adaboost-bp-pmf(learner.rounds=20, base.1.factors=30)`.
"""
KINDS = ("model", "learner", "dataset", "splitter", "metric", "grouping", "aggregator", "engine")


def entry(cls):
    yield f"### `{cls.name}`\n\n" + description(cls).replace("|", "\\|") + "\n"
    rows = parameter_rows(cls)
    [parent, *_] = cls.__bases__
    if cls.parameters.keys() == parent.parameters.keys() and parent.name == "stack":
        changed = [f"`{n}={default}`" for n, default, *_ in set(rows) - set(parameter_rows(parent))]
        yield f"It has the parameters of `stack`, with {', '.join(sorted(changed))}.\n"
    elif rows:
        lines = [f"| `{n}` | `{default}` | {tuned} | {text} |" for n, default, tuned, text in rows]
        yield "\n".join(
            ["| Parameter | Default | Tuned over | Meaning |", "|---|---|---|---|", *lines, ""]
        )


def page():
    parts, offers = [INTRODUCTION], recbench.Registry().offers
    for kind in KINDS:
        parts.append(f"## {kind.capitalize()}s\n")
        for _, claims in sorted(offers[kind].items()):
            parts += [
                p for cls, package in claims.items() if package == "recbench" for p in entry(cls)
            ]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("components.md").write_text(page(), "utf-8")
