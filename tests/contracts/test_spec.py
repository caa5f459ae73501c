import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbench import Spec, UsageError

names = st.from_regex(r"[a-d][a-z0-9]{0,4}(-[a-z0-9]{1,4})?", fullmatch=True)
plain = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.text()
plain |= st.floats(allow_nan=False, allow_infinity=False)


def specs(values):
    return st.builds(
        Spec,
        names,
        st.dictionaries(names | st.sampled_from(["", "k", "a.0.b"]), values, max_size=4),
    )


@given(specs(st.recursive(plain, lambda inner: st.lists(inner, max_size=3) | specs(inner))))
def test_a_spec_survives_printing_and_parsing(spec):
    assert Spec.parse(str(spec)) == spec


def test_the_grammar_reads_every_kind_of_value():
    assert Spec.parse("ml-100k@5( 1e-3, a=[x, 'y z', none], b.c=true,)") == Spec(
        "ml-100k", {"k": 5, "": 0.001, "a": [Spec("x"), "y z", None], "b.c": True}
    )


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "expected a name"),
        ("pmf(", "expected a value"),
        ("pmf(1, 2)", "only the first"),
        ("pmf(a=1, a=2)", "twice"),
        ("pmf) x", "expected the end"),
        ("__import__('os').system('x')", "expected the end"),
        ("a(" * 5000, "limit of 32"),
        ("a(" + "[" * 5000, "limit of 32"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_spec_is_refused_with_its_place(text, problem):
    with pytest.raises(UsageError, match=f"at character .*{problem}"):
        Spec.parse(text)
