import pytest

import recbench
from recbench import Model, UsageError
from support import REGISTRY, build


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pfm", "Unknown model 'pfm'. Did you mean 'pmf'?"),
        ("pmf(factor=3)", "pmf: unknown parameter 'factor'. Did you mean 'factors'?"),
        ("pmf(factors=0)", "pmf: 'factors' should be greater than or equal to 1, not 0."),
        ("pmf(factors=true)", "pmf: 'factors' should be a number, not true."),
        ("mean(3)", "mean takes no parameters."),
        ("stack(learner=pmf)", "Unknown learner 'pmf'. See `recbench list learners`."),
        ("stack(lerner.hidden=3)", "stack: no component at 'lerner'. Did you mean 'learner'?"),
        ("stack(base=[])", "stack: 'base' needs at least one model."),
    ],
)
def test_a_mistake_gets_one_line(spec, message):
    with pytest.raises(UsageError) as error:
        build(Model, spec)
    assert str(error.value) == message


def test_a_preset_is_a_stack_with_other_defaults():
    learner = "adaboost(learner=bp(hidden=100))"
    spelled = build(Model, f"stack(base=[fcm-pmf, pmf], learner={learner}, attributes=false)")
    assert (
        build(Model, "adaboost-bp-pmf").spec(full=True).arguments
        == spelled.spec(full=True).arguments
    )


def test_a_dotted_keyword_changes_one_leaf():
    model = build(Model, "adaboost-svm-pmf(learner.rounds=20, base.1.factors=7)")
    assert (model.learner.rounds, model.learner.learner.name) == (20, "svm")
    assert (model.base[1].factors, model.base[0].model.factors) == (7, build(Model, "pmf").factors)


@pytest.mark.parametrize("name", REGISTRY.offers["model"])
def test_the_full_spec_builds_the_same_model(name):
    full = build(Model, name).spec(full=True)
    assert build(Model, str(full)).spec(full=True) == full


def test_an_instance_stands_for_a_spec_even_after_assignment():
    pmf = REGISTRY.find("model", "pmf")(factors=3)
    pmf.epochs = 4
    stack = build(Model, REGISTRY.find("model", "stack")(base=[pmf, "bias"], learner="svm"))
    assert str(stack) == "stack(base=[pmf(factors=3, epochs=4), bias], learner=svm)"


class Offering:
    def __init__(self, offer):
        self.offer = offer

    @recbench.hookimpl
    def recbench_models(self):
        return self.offer()


def test_a_broken_plugin_is_listed_and_stops_nothing():
    registry = recbench.Registry([Offering(lambda: 1 / 0)])
    assert list(registry.plugins.broken.values()) == ["ZeroDivisionError: division by zero"]
    assert registry.build(Model, "pmf").name == "pmf"


def test_two_plugins_with_one_name_are_both_named():
    registry = recbench.Registry([Offering(lambda: [type("Pmf", (Model,), {})])])
    with pytest.raises(UsageError, match="both recbench and Offering"):
        registry.build(Model, "pmf")


def test_a_missing_package_says_what_to_install():
    needy = type("Needy", (Model,), {"requires": {"no_such_module": "pip install it"}})
    with pytest.raises(UsageError, match=r"needs no_such_module. Install it with: pip install it"):
        recbench.Registry([needy]).build(Model, "needy")
