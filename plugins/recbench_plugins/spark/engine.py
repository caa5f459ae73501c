"""Jobs on Spark's executors."""

import pickle
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import recbench
from recbench import param
from recbench_plugins.spark import session


class Spark(recbench.Engine):
    """Runs jobs on Spark's executors, with the same numbers as `local`.

    The data is broadcast once. Lost executors and time limits are left to Spark.
    """

    master: str | None = param(None, help="By default the running session's, or else local[*].")

    @classmethod
    def unavailable(cls) -> str | None:
        return session.missing()

    def run(
        self, jobs: Iterable[recbench.Work], data: object, limits: recbench.Limits
    ) -> Generator[tuple[recbench.Work, Any], None, None]:
        import cloudpickle

        if limits.timeout:
            recbench.notice("The spark engine ignores --timeout, and leaves time limits to Spark.")
        with session.session(self.master) as spark:
            context = spark.sparkContext
            shared, tag = context.broadcast(data), f"recbench-{id(data)}"

            def submit(job: recbench.Work) -> Any:
                context.addJobTag(tag)
                task = context.parallelize([cloudpickle.dumps(job)], 1)
                return task.map(lambda payload: pickle.loads(payload)(shared.value)).collect()[0]

            # A Spark job for each of ours, so that a result can be saved as soon as it is there.
            waiting = list(jobs)
            pool = ThreadPoolExecutor(max(1, min(len(waiting), 256)))
            try:
                futures = {pool.submit(submit, job): job for job in waiting}
                for future in as_completed(futures):
                    error = future.exception()
                    yield (
                        futures[future],
                        RuntimeError(session.first_cause(error)) if error else future.result(),
                    )
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                context.cancelJobsWithTag(tag)
                shared.unpersist()


@recbench.hookimpl
def recbench_engines() -> list[type[recbench.Engine]]:
    return [Spark]
