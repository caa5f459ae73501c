"""From a fitted model to its answers: the one path that boards and recommenders share."""
