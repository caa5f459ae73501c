"""Public datasets, each described by a TOML card."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

import recbench


@dataclass(frozen=True)
class Card:
    description: str
    credit: str
    rows: int
    scale: recbench.Scale
    downloads: dict[str, str]
    """The sha256 of what each address serves: a file, or a zip archive of the files."""
    ratings: str
    test: str | None = None
    titles: str | None = None
    groups: str | None = None
    """A file whose lines read `group member,member`."""
    folds: int | None = None
    """The official folds test this many equal, consecutive parts of the file."""
    folder: str | None = None
    """What the archive unpacks to, where that is not the dataset's name."""

    @property
    def needed(self) -> list[str]:
        return [name for name in (self.ratings, self.test, self.groups) if name]


class Published(recbench.Dataset):
    card: ClassVar[Card]

    def load(self) -> recbench.Ratings:
        from recbench import reading

        card, folder = self.card, self._folder()
        scale = float(card.scale[0]), float(card.scale[1])
        ratings = reading.read_ratings(folder / card.ratings, scale=scale)
        ratings = ratings.replace(notes=ratings.notes[1:])  # the card vouches for the columns
        if card.test:
            ratings = reading.with_test(
                ratings, reading.read_ratings(folder / card.test, scale=scale)
            )
        if card.folds:
            ratings = ratings.replace(folds=np.arange(len(ratings)) * card.folds // len(ratings))
        if card.titles and (folder / card.titles).exists():
            ratings = ratings.replace(item_tables=(reading.read_titles(folder / card.titles),))
        if card.groups:
            lines = filter(
                None, map(str.split, (folder / card.groups).read_text("utf-8").splitlines())
            )
            ratings = ratings.replace(groups={name: members.split(",") for name, members in lines})
        if len(ratings) != card.rows:
            ratings = ratings.noting(f"the published data has {card.rows:,}: check {folder}")
        return ratings

    def _folder(self) -> Path:
        """Under `RECBENCH_DATA`, or in the cache, or downloaded into the cache."""
        from platformdirs import user_cache_path

        cache = user_cache_path("recbench")
        for root in filter(None, (os.environ.get("RECBENCH_DATA"), str(cache))):
            for name in filter(None, (self.name, self.card.folder)):
                folder = Path(root, name).expanduser()
                if all((folder / file).is_file() for file in self.card.needed):
                    return folder
        from recbench_datasets.download import download

        download(self.card.downloads, [*self.card.needed, self.card.titles], cache / self.name)
        return cache / self.name


def from_card(path: Path) -> type[Published]:
    card = Card(**tomllib.loads(path.read_text("utf-8")))
    text = f"{card.description}\n\n{card.credit}"
    return type(path.stem, (Published,), {"name": path.stem, "card": card, "__doc__": text})


@recbench.hookimpl
def recbench_datasets() -> list[type[recbench.Dataset]]:
    return [from_card(path) for path in sorted(Path(__file__).with_name("cards").glob("*.toml"))]
