"""The three questions that a model can be asked: a rating, a list, or a group's list."""

from recbench.tasks.base import Task
from recbench.tasks.group import GroupTask
from recbench.tasks.rating import RatingTask
from recbench.tasks.top_n import TopNTask

TASKS: dict[str, type[Task]] = {task.name: task for task in (RatingTask, TopNTask, GroupTask)}
