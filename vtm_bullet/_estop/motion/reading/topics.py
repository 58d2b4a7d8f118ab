"""Choosing the topics that give the joints. Two that give the same joint are never guessed between."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ...._common.errors import InputError, choices
from .request import Request


def same_topic(one: str, other: str) -> bool:
    """Whether two names differ only by their slashes at the ends, or by case."""
    return one.strip("/").casefold() == other.strip("/").casefold()


def asked_topics(topics: Collection[str], request: Request) -> list[str]:
    """Return the topic that was asked for, or else all."""
    if request.topic is None:
        return list(topics)
    if found := [topic for topic in topics if same_topic(topic, request.topic)]:
        return [request.topic] if request.topic in found else found
    valid = choices(request.topic, sorted(topics))
    raise request.error(None, f'no topic "{request.topic}" gives joint positions. {valid}')


def topics_to_read(joints: Mapping[str, set[str]], request: Request) -> list[str]:
    """Return the topics that have needed joints, given those of each. An arm and its rail may each have one."""
    topics = [topic for topic, names in joints.items() if names]
    if sum(map(len, joints.values())) > len(set().union(*joints.values())):
        raise several_topics(topics, request)
    return topics


def several_topics(topics: Iterable[str], request: Request) -> InputError:
    """Return the error that asks for a topic."""
    names = sorted(topics)
    example = f"--topic {names[0]}" if request.measured else f"topic: {names[0]}"
    return request.error(
        None, f"several topics give the joints: {', '.join(names)}. Name one, as in {example}."
    )
