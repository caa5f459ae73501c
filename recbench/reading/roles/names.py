"""What the name of a column says of its role."""

import re
from collections.abc import Sequence
from functools import lru_cache

ROLES = ("user", "item", "rating", "count", "event", "time")
"""What `--columns` can assign."""

_USERS = (
    "user|u|customer|cust|member|reviewer|rater|client|shopper|buyer|consumer|subscriber",
    "account|visitor|profile|person|viewer|listener|reader|player|student|learner|guest",
    "session|playlist",
)
_ITEMS = (
    "item|i|product|prod|sku|stock(?=code)|asin|isbn(?:1[03])?|movie|film|book|song|track|article|"
    "business|place|game|anime|video|recipe|joke|restaurant|hotel|course|beer|poi|venue|gmap",
    "artist|album|app|news|content|post|listing|location|show|podcast|paper|job|goods",
)
_KEY = "(?:ids?|no|nr|num|number|code|key|idx|index|uuid|guid|hash|sha1?|mbid|sku|ref|uri|token)"
_QUALIFIER = "(?:hashed|anon|anonymous|raw|original|org|unique|full|external|master)?"
_ANY_ITEM = f"(?:{'|'.join(_ITEMS)})"
_HAPPENING = (
    "(?:event|order|invoice|review|rating|rated|purchase|purchased|transaction|created?|click|"
    "clicked|visit|interaction|log|sale|checkin|played|watched|viewed|added|utc|local|unix)"
)


def _entity(role: str, tiers: tuple[str, ...]) -> list[str]:
    """The role's own word, and then for each tier of nouns, a key before a bare noun."""
    own = [f"{role}(?:id)?"]
    return own + [f"{_QUALIFIER}(?:{nouns}){key}" for nouns in tiers for key in (_KEY, "")]


# For each role, patterns from the surest to the least sure. The first role that fits has the name.
_PATTERNS = {
    "user": [
        f"(?:{_USERS[0]})uniqueid",
        *_entity("user", _USERS),
        f"(?:{'|'.join(_USERS)})(?:name|email)|users|members",
    ],
    "item": ["parentasin", *_entity("item", _ITEMS), f"{_ANY_ITEM}(?:ids|idlist|list|s)"],
    "rating": [
        "rating",
        "ratings|r|score|stars?|overall|grade|rate|"
        f"(?:{_ANY_ITEM}|user|review|my|your|star|overall)(?:rating|score|stars|overall)",
        "vote",
    ],
    "verdict": [
        "(?:is|has|was|would)?(?:label|click(?:ed)?|liked?|recommend(?:ed)?|votedup|thumbs?(?:up)?|y|"
        "feedback|target|relevant|relevance|verdict|preference|purchased|bought|watched|reaction)"
    ],
    "count": [
        "count",
        "(?:n|num|total|order|item|product)?"
        "(?:counts?|cnt|quantity|qty|units|plays|listens|scrobbles|freq|frequency)(?:ordered|sold)?|"
        "(?:play|listen|purchase|click|view|visit|event|interaction)(?:count|cnt)",
    ],
    "amount": [
        "(?:n|num|total)?(?:weight|clicks|views|visits|purchases|confidence|strength|"
        "hours(?:played)?|playtime(?:forever)?|watchtime)"
    ],
    "event": [
        "event|(?:event|action|behaviou?r|interaction|activity)(?:type|name|kind)",
        "action|behaviou?r|interaction|activity",
    ],
    "time": [
        "timestamp",
        f"unix{_HAPPENING}?time(?:stamp)?|epoch|ts|datetime|time(?:stamp)?(?:ms|utc)",
        "time",
        f"date|{_HAPPENING}{{1,2}}(?:date|time|timestamp|datetime|ts|at|on)|date{_HAPPENING}",
        "updatedat",
    ],
    "title": [
        *(f"(?:{nouns})(?:title|name)" for nouns in _ITEMS),
        "(?:original|primary)?title",
        "name",
        f"{_ANY_ITEM}?desc(?:ription)?",
    ],
    "group": [f"(?:group|household|team|family)(?:{_KEY}|name)?"],
}
_INCIDENTAL = re.compile(
    r"(?:ids?|no|nr|code|key|idx|index)$|^(?:age|lat|lon|lng|row)$|unnamed|price|cost|amount|"
    r"revenue|discount|year|month|week|day|hour|zip|latitude|longitude|position|rank|categor|"
    r"subclass|offset|duration|timeframe|(?:order|number|dow)$|"
    r"^(?:invoice|order|transaction|session|page)$"
)
_OTHER_DATE = re.compile("birth|dob|release|publi|regist|signup|join|ship|deliver|expir|since")
_SIDE_COLUMN = re.compile(
    "id|key|code|price|brand|category|genres?|tags?|text|age|gender|country|"
    "source|target|from|to|truster|trustee|follower|followee|friend"
)


def plain(name: str) -> str:
    """A name without case, punctuation or RecBole's type: `User ID:token` is `userid`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


@lru_cache(4096)
def meaning(name: str) -> tuple[str | None, int]:
    """The role that a name suggests, and its rank among such names, where 0 is the surest.

    A `verdict` may be a rating and an `amount` a count, if their values agree.
    """
    word = plain(name[:100])
    for role, patterns in _PATTERNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, word):
                return role, rank
    return None, 0


def role_of(name: str) -> str | None:
    return meaning(name)[0]


def named(names: Sequence[str] | None, role: str) -> list[int]:
    """The places of the names that suggest a role, the surest first."""
    ranked = sorted((meaning(name)[1], place) for place, name in enumerate(names or ()))
    return [place for _, place in ranked if names and role_of(names[place]) == role]


def is_incidental(name: str) -> bool:
    """Whether numbers under this name are plainly no opinion: an id, a price, an age."""
    return not plain(name) or bool(_INCIDENTAL.search(plain(name)))


def is_other_date(name: str) -> bool:
    """Whether dates under this name are not when the event happened."""
    return bool(_OTHER_DATE.search(plain(name)))


def is_column_name(cell: str) -> bool:
    return len(cell) > 1 and bool(role_of(cell) or _SIDE_COLUMN.fullmatch(plain(cell)))
