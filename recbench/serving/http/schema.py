"""Requests and responses, with their limits. OpenAPI is made from these."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

MAX_BYTES = 1 << 20
MAX_N = 1000
MAX_HISTORY = 5000
MAX_GROUP = 100
MAX_PAIRS = 10_000

Text = Annotated[str, Field(min_length=1, max_length=2000)]
Id = Text | StrictInt
Time = Annotated[datetime | None, Field(description="ISO 8601, or seconds since 1970.")]


class Request(BaseModel):
    """A mistyped rule must not pass for no rule."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Event(Request):
    item: Id
    rating: float | None = Field(default=None, ge=-1e30, le=1e30)
    count: float = Field(default=1, gt=0, le=1e9)
    event: Text | None = Field(default=None, description="Its kind, such as view or purchase.")
    time: Time = None


class ListRequest(Request):
    n: int = Field(10, ge=1, le=MAX_N)
    only: list[Id] | None = Field(None, description="List only these items.")
    exclude: list[Id] | None = Field(None, description="Never list these items.")


class Recommend(ListRequest):
    user: Id | None = None
    history: list[Id | Event] | None = Field(
        None, max_length=MAX_HISTORY, description="A newcomer's events, or the user's latest."
    )
    group: list[Id] | None = Field(None, min_length=1, max_length=MAX_GROUP)
    aggregator: Text | None = Field(None, description="For a group.")
    seen: Literal["allow", "exclude"] | None = None
    unknown: Literal["fallback", "error"] = "fallback"
    explain: bool = False

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        alone = self.user is not None or self.history is not None
        if alone == (self.group is not None):
            raise ValueError("give a user, a history or both, or else a group")
        if self.explain if self.group else self.aggregator:
            raise ValueError("aggregator is for a group, and explain is not")
        return self


class Similar(ListRequest):
    item: Id


class Pair(Request):
    user: Id
    item: Id
    time: Time = None


class Predict(Request):
    pairs: list[Pair] = Field(min_length=1, max_length=MAX_PAIRS)
    uncertainty: bool = False


class Listed(BaseModel):
    rank: int
    item: str | int
    score: float | None
    title: str
    because: list[str | int] | None = Field(None, description="With explain.")


class Items(BaseModel):
    items: list[Listed]
    fallback: bool = Field(description="Whether it is what is trending, for lack of a known like.")
    notes: list[str]


class Predicted(BaseModel):
    user: str | int
    item: str | int
    prediction: float
    deviation: float | None = Field(None, description="With uncertainty.")


class Predictions(BaseModel):
    predictions: list[Predicted]
    notes: list[str]


class Problem(BaseModel):
    detail: str = Field(description="The cause, in one line.")


def described(model: type[BaseModel]) -> dict[str, Any]:
    """The options of a route that answers with `model`."""
    return {"response_model": model, "responses": {"4XX": {"model": Problem}}}
