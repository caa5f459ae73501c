import pytest

import recbench
from recbench.testing import checks

NAMES = ["pure-svd", "insteval", "per-user", "within"]


@pytest.mark.parametrize("check", [check for name in NAMES for check in checks(name)], ids=str)
def test_conforms(check):
    check()


def test_all_four_meet_on_leaderboards():
    board = recbench.compare("insteval", ["mean", "bias"], split="per-user", metrics=["within"])
    assert [row.model for row in board.rows] == ["bias", "mean"]
    board = recbench.compare("ml-small", ["popular", "pure-svd"], task="top-n")
    assert [row.model for row in board.rows] == ["pure-svd", "popular"]
