"""An epoch of `sasrec` beside one of RecTools' SASRec, at one size, in CPU seconds on one thread.

RecTools pins old libraries, so it runs in an environment of its own:

python -m venv rectools && rectools/bin/pip install 'rectools[torch]'
python benchmarks/sasrec.py rectools/bin/python
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import recbench
from measuring import ONE_THREAD, run
from recbench.compute.resources import using_threads

LENGTH = 200
SIZE = f"factors=64, layers=2, heads=1, dropout=0.2, length={LENGTH}, epochs=1"
PEER_SCRIPT = f"""
import sys, time, pandas, pytorch_lightning as lightning, rectools.dataset, rectools.models

class Timer(lightning.Callback):
    def on_train_epoch_start(self, *_): self.started = time.process_time()
    def on_train_epoch_end(self, *_): print(time.process_time() - self.started)

def trainer(**_):
    off = "logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"
    return lightning.Trainer(
        accelerator="cpu", max_epochs=1, callbacks=[Timer()], **dict.fromkeys(off, False)
    )

rows = pandas.read_csv(sys.argv[1], header=0, names=["user_id", "item_id"])
rows = rows.assign(weight=1.0, datetime=pandas.to_datetime(rows.index, unit="s"))
rectools.models.SASRecModel(
    n_factors=64, n_blocks=2, n_heads=1, dropout_rate=0.2, session_max_len={LENGTH},
    loss="softmax", get_trainer_func=trainer,
).fit(rectools.dataset.Dataset.construct(rows))
"""


def endings():
    """Each user's last events on ml-1m, since RecTools learns from no earlier ones."""
    log = recbench.load("ml-1m", core=5, attributes=False).events.to_frame()
    return log.groupby("user").tail(LENGTH + 1)[["user", "item"]]


def ours(rows, softmax):
    """The whole fit, where the peer's time leaves out its preparation."""
    spec, train = f"sasrec({SIZE}, softmax={softmax})", recbench.load(rows)
    model = recbench.Registry().build(recbench.Model, spec)
    with using_threads(1):
        model.fitted(train.take(slice(3000)), np.random.default_rng(0))
        started = time.process_time()
        model.fitted(train, np.random.default_rng(0))
        return time.process_time() - started


def theirs(rows, python):
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(file := Path(folder, "events.csv"), index=False)
        done = run([python, "-I", "-c", PEER_SCRIPT, file], ONE_THREAD, memory=False)
    return float(done.output.split()[-1])


def main(python):
    rows = endings()
    peer = theirs(rows, python)
    print("| An epoch on ml-1m | Ours, s | RecTools with a full softmax, s | Ratio |")
    print("| --- | --: | --: | --: |")
    for softmax in ("full", "sampled"):
        seconds = ours(rows, softmax)
        print(
            f"| `sasrec(softmax={softmax})` | {seconds:.3g} | {peer:.3g} | {peer / seconds:.1f}× |"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
