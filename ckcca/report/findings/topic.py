"""One heading of the findings."""

from typing import NamedTuple


class Topic(NamedTuple):
    title: str
    # Sentences for the first screen, and those that can wait.
    lead: list[str]
    more: list[str]
