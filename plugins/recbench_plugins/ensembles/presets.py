"""Stacks that have names of their own."""

import recbench
from recbench import param
from recbench_plugins.ensembles.stack import Stack


class _OnRatingsAlone(Stack):
    attributes: bool = param(False)


class BaggingBpPmf(_OnRatingsAlone):
    """Bagged BP networks on FCM-PMF and PMF: a `stack`, after Zhang et al. 2023."""

    learner: recbench.Learner = param("bagging(learner=bp)")


class AdaBoostBpPmf(_OnRatingsAlone):
    """Boosted BP networks on FCM-PMF and PMF: a `stack`, after Zhang et al. 2023."""

    name = "adaboost-bp-pmf"

    learner: recbench.Learner = param("adaboost(learner=bp)")


class AdaBoostSvmPmf(_OnRatingsAlone):
    """Boosted support-vector machines on FCM-PMF and PMF: a `stack`, after Zhang et al. 2023."""

    name = "adaboost-svm-pmf"

    learner: recbench.Learner = param("adaboost(learner=svm)")


class XgboostPmf(_OnRatingsAlone):
    """XGBoost on FCM-PMF and PMF: a `stack`."""

    learner: recbench.Learner = param("xgboost(learning_rate=0.05)")


class XgboostBpmf(Stack):
    """XGBoost on Bayesian PMF, with all of `stack`'s features: the most accurate model here.

    It reads a pair's time where the split gives it one: a cut in time, or `holdout(times=true)`.
    """

    base: list[recbench.Model] = param(["bpmf", "pmf"])
    learner: recbench.Learner = param(
        "xgboost(linear=true, committee=4, column_share=0.3, min_rows=25)"
    )
    folds: int = param(8)
    histograms: bool = param(True)
    similar_items: bool = param(True)
    times: bool = param(True)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [BaggingBpPmf, AdaBoostBpPmf, AdaBoostSvmPmf, XgboostPmf, XgboostBpmf]
