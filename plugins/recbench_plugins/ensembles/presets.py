"""Stacks that have names of their own."""

import recbench
from recbench import param
from recbench_plugins.ensembles.stack import Stack


class BaggingBpPmf(Stack):
    """Bagged BP networks on FCM-PMF and PMF: a `stack`, after Zhang et al. 2023."""

    learner: recbench.Learner = param("bagging(learner=bp)")


class AdaBoostBpPmf(Stack):
    """Boosted BP networks on FCM-PMF and PMF: a `stack`, after Zhang et al. 2023."""

    name = "adaboost-bp-pmf"

    learner: recbench.Learner = param("adaboost(learner=bp)")


class AdaBoostSvmPmf(Stack):
    """Boosted support-vector machines on FCM-PMF and PMF: a `stack`, after Zhang et al. 2023."""

    name = "adaboost-svm-pmf"

    learner: recbench.Learner = param("adaboost(learner=svm)")


class XgboostPmf(Stack):
    """XGBoost on FCM-PMF and PMF: a `stack`."""

    learner: recbench.Learner = param("xgboost")


class XgboostBpmf(Stack):
    """XGBoost on Bayesian PMF, with all of `stack`'s features: the most accurate model here.

    Where the data and the pairs have times, it reads the timestamp of the pair that it predicts.
    """

    base: list[recbench.Model] = param(["bpmf", "pmf"])
    learner: recbench.Learner = param("xgboost")
    folds: int = param(8)
    histograms: bool = param(True)
    similar_items: bool = param(True)
    times: bool = param(True)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [BaggingBpPmf, AdaBoostBpPmf, AdaBoostSvmPmf, XgboostPmf, XgboostBpmf]
