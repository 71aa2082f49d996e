"""Saying in words how one prompt's assembly differs from another's."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from gatelens.phrases import Phrase, quoted
from gatelens.shape.drawing import shown
from gatelens.shape.fixed_text import parting, shared_ends
from gatelens.shape.outline import TASK, UNNAMED, Outline, Part
from gatelens.shape.places import counterparts, place_name, tool_name
from gatelens.shape.removals import Removal
from gatelens.shape.sent import CACHE, TOOL, Place, without_media_digests
from gatelens.text import count, one_line

_MOST_SENTENCES = 8
_MOST_ITEMS = 2000
_MOST_CHARACTERS = 100_000
_REMOVED, _ADDED = "{text} was removed from {where}", "{text} was added to {where}"
_WORD = re.compile(r"\w+")
_SENTENCE = re.compile(rf"[^\s{CACHE}](?:[^\n.!?{CACHE}]|[.!?](?=[^\s{CACHE}]))*+[.!?]?")


class _Item(NamedTuple):
    """A sentence of fixed text, or a slot, with the message that holds it."""

    text: str
    slot: str | None
    place: Place

    @property
    def key(self) -> tuple[str | None, str]:
        return (self.slot, "") if self.slot else (self.slot, self.text)

    @property
    def name(self) -> str:
        if self.slot is None:
            return _quoted(self.text)
        if self.slot == UNNAMED:
            return "the case's own text"
        return "the task" if self.slot == TASK else f"the variable {one_line(self.slot, 30)}"


def describe(old: Outline, new: Outline) -> list[str]:
    """Clauses that say what changed from `old` to `new`, the weightiest first. Never none."""
    matches = counterparts(old, new)
    old, new = _near_the_change(old, new, matches)
    old, new = _named_alike(old, new), _named_alike(new, old)
    before, after = _items(old), _items(new)
    sentences = [
        *_moves(before, after, old, new, dict(matches)),
        *_last_word(before, after),
        *_role_changes(matches, old),
        *_edits(before, after, old, new),
        *_tool_changes(old, new),
        *_cache_changes(old, new),
    ]
    sentences = list(dict.fromkeys(sentences))
    roles = [[one_line(role, 20) for role, _ in side if role != TOOL] for side in (old, new)]
    if len(roles[0]) != len(roles[1]) or (not sentences and roles[0] != roles[1]):
        sentences.append(f"the messages went from {_roles(roles[0])} to {_roles(roles[1])}")
    sentences += _spacing_changes(matches, old, new)
    if len(sentences) > _MOST_SENTENCES:
        more = count(len(sentences) - _MOST_SENTENCES + 1, "more change")
        sentences[_MOST_SENTENCES - 1 :] = [f"and {more}"]
    return sentences or ["the fixed text and the case's own text are arranged differently"]


def describe_removal(removal: Removal, piece: str, outline: Outline, *, is_only: bool) -> str:
    """The clause for cases whose own text lost or gained `piece`, or else pieces like it."""
    if is_only:
        text = _REMOVED if removal.is_loss else _ADDED
    else:
        verb = "lost" if removal.is_loss else "gained"
        text = f"the case's own text in {{where}} {verb} parts, such as {{text}}"
    return Phrase(text, text=_quoted(piece), where=place_name(removal.place, outline))


def _near_the_change(
    old: Outline, new: Outline, matches: list[tuple[Place | None, Place | None]]
) -> tuple[Outline, Outline]:
    """Both outlines, with very long blocks cut down to the text around their first difference."""
    old, new = dict(old), dict(new)
    for was, now in matches:
        a, b = old[was] if was else [], new[now] if now else []
        if max(len(_fixed(a)), len(_fixed(b))) > _MOST_CHARACTERS:
            start = max(0, parting(_fixed(a), _fixed(b)) - 500)
            old |= {was: _window(a, start)} if was else {}
            new |= {now: _window(b, start)} if now else {}
    return old, new


def _window(parts: list[Part], start: int) -> list[Part]:
    """The named slots and cache boundaries, and the fixed text from `start` on, up to a limit."""
    kept = []
    for part in parts:
        if part.slot is None:
            text = part.text[max(0, start) : max(0, start + _MOST_CHARACTERS)]
            kept.append(Part(text + CACHE * (part.text.count(CACHE) - text.count(CACHE))))
            start -= len(part.text)
        elif part.slot != UNNAMED:
            kept.append(part)
    return kept


def _quoted(text: str) -> str:
    words = without_media_digests(shown(text[:200])).strip()
    if len(words) > 48:
        words = (words[:46].rpartition(" ")[0] or words[:46]) + "…"
    return quoted(one_line(words))


def _roles(roles: list[str]) -> str:
    return f"[{', '.join(roles)}]" if len(roles) <= 6 else count(len(roles), "message")


def _named_alike(blocks: Outline, other: Outline) -> Outline:
    """`blocks`, with text that fills a slot of the other prompt named as it is there."""
    names = {text: slot for parts in other.values() for text, slot in parts if slot and text}
    filled = {part.text for parts in blocks.values() for part in parts if part.slot is not None}
    fixed = "".join(_fixed(parts) for parts in other.values())
    lost = [text for text in names if len(text) >= 8 and text not in filled and text not in fixed]

    def renamed(text: str, slot: str | None) -> list[Part]:
        if slot is None and (value := next((item for item in lost if item in text), None)):
            head, _, tail = text.partition(value)
            return [Part(head), Part(value, names[value]), Part(tail)]
        return [Part(text, names.get(text, slot) if slot == UNNAMED else slot)]

    return {
        place: [new for part in parts for new in renamed(*part)] for place, parts in blocks.items()
    }


def _items(blocks: Outline) -> list[_Item]:
    return [
        _Item(text.strip(), part.slot, place)
        for place, parts in blocks.items()
        if place[0] != TOOL
        for part in parts
        for text in (_SENTENCE.findall(part.text) if part.slot is None else [part.text])
    ]


def _unique(items: list[_Item]) -> dict[tuple[str | None, str], int]:
    """The position of each item that occurs once."""
    positions: dict[tuple[str | None, str], int] = {}
    for index, item in enumerate(items):
        positions[item.key] = -1 if item.key in positions else index
    return {key: index for key, index in positions.items() if index >= 0}


def _is_prose(item: _Item) -> bool:
    """Whether fixed text says something, unlike a label or a tag."""
    return item.slot is None and not item.text.startswith("<") and not item.text.endswith(":")


def _moves(
    before: list[_Item],
    after: list[_Item],
    old: Outline,
    new: Outline,
    matches: dict[Place | None, Place | None],
) -> Iterator[str]:
    was, now = _unique(before), _unique(after)
    kept = [(index, now[key]) for key, index in was.items() if key in now]
    moved: dict[tuple[str, str], list[_Item]] = {}
    stayed = []
    for i, j in kept:
        route = place_name(before[i].place, old), place_name(after[j].place, new)
        if matches.get(before[i].place) == after[j].place or route[0] == route[1]:
            stayed.append((i, j))
        else:
            moved.setdefault(route, []).append(before[i])
    for (source, goal), items in sorted(moved.items(), key=lambda e: e[1][0].slot != TASK):
        names = [item.name for item in items if item.slot is not None]
        prose = [item.name for item in items if _is_prose(item)]
        subjects = list(dict.fromkeys(names + prose[:1])) or [items[0].name]
        yield Phrase("{what:and} moved from {old} to {new}", what=subjects, old=source, new=goal)
    for (i, j), (next_i, next_j) in pairwise(stayed):
        if next_j < j:
            yield Phrase("{a} now comes before {b}", a=before[next_i].name, b=before[i].name)
            return


def _last_word(before: list[_Item], after: list[_Item]) -> Iterator[str]:
    """Text that follows the task weighs most with a model, so crossing it is said outright."""
    was, now = _unique(before), _unique(after)
    task = (TASK, "")
    if task not in was or task not in now:
        return
    prose = [key for key, index in was.items() if key in now and _is_prose(before[index])]
    if lost := [before[was[key]] for key in prose if was[key] > was[task] and now[key] < now[task]]:
        yield Phrase(
            "{text} no longer has the last word: the task now follows it", text=_passage(lost)
        )
    if won := [before[was[key]] for key in prose if was[key] < was[task] and now[key] > now[task]]:
        yield Phrase("{text} now has the last word: it follows the task", text=_passage(won))


def _role_changes(matches: list[tuple[Place | None, Place | None]], old: Outline) -> Iterator[str]:
    for was, now in matches:
        if was and now and was[0] != now[0]:
            yield f"{place_name(was, old)} is now sent with the role {one_line(now[0], 20)}"


def _edits(before: list[_Item], after: list[_Item], old: Outline, new: Outline) -> Iterator[str]:
    remnants: set[_Item] = set()
    for items, others, verbs in (
        (before, after, ("is no longer in the first request", "is now cut short or reworded")),
        (after, before, ("is now sent", "is no longer cut short or reworded")),
    ):
        slots = {item.slot for item in others}
        shared = {item.text for item in items if item.slot is None}
        for item in items if UNNAMED not in slots else ():
            if item.slot not in slots | {None, UNNAMED}:
                left = _remnants(item.text, [one for one in others if one.text not in shared])
                remnants.update(left)
                if not any(item.text in one.text for one in left):
                    yield f"{item.name} {verbs[bool(left)]}"
    a, b = (
        [item for item in items if item.slot is None and item not in remnants]
        for items in (before, after)
    )
    texts = [[" ".join(item.text.split()) for item in items] for items in (a, b)]
    times = [Counter(side) for side in texts]
    lost, gained = times[0] - times[1], times[1] - times[0]
    start = next(
        (i for i, (x, y) in enumerate(zip(*texts, strict=False)) if x != y), min(len(a), len(b))
    )
    a, b = a[start:], b[start:]
    texts = [side[start : start + _MOST_ITEMS] for side in texts]
    for tag, i, i_end, j, j_end in SequenceMatcher(None, texts[0], texts[1]).get_opcodes():
        if tag == "equal":
            continue
        gone = [a[at] for at in range(i, i_end) if texts[0][at] in lost]
        come = [b[at] for at in range(j, j_end) if texts[1][at] in gained]
        if gone and come:
            yield _rewording(place_name(come[0].place, new), gone, come)
        elif gone:
            where = place_name(gone[0].place, old)
            yield Phrase(_REMOVED, text=_passage(gone), where=where)
        elif come:
            where = place_name(come[0].place, new)
            yield Phrase(_ADDED, text=_passage(come), where=where)


def _remnants(text: str, others: list[_Item]) -> list[_Item]:
    """The items that are mostly words of `text`, or hold it: what is left of it in another prompt.

    A part of a task can pass for fixed text, when several cases are cut down to the same words.
    """
    own = set(_WORD.findall(text.casefold()))

    def is_left(item: _Item) -> bool:
        words = _WORD.findall(item.text.casefold())
        kept = sum(word in own for word in words)
        return (kept > 1 and 3 * kept >= 2 * len(words)) or (len(text) >= 8 and text in item.text)

    return [item for item in others if is_left(item)]


def _passage(items: list[_Item]) -> str:
    return _quoted(" ".join(item.text for item in items[:8]))


def _rewording(where: str, gone: list[_Item], come: list[_Item]) -> str:
    old, new = (" ".join(item.text for item in items) for items in (gone, come))
    return _became(where, old, new)


def _became(where: str, old: str, new: str) -> str:
    """Both texts, quoted from shortly before they part."""
    start, _ = shared_ends([old, new])
    start = old.rfind(" ", 0, start - 16) + 1 if start > 32 else 0
    lead = "…" if start else ""
    old, new = (_quoted(lead + text[start:]) for text in (old, new))
    return Phrase("in {where}, {old} became {new}", where=where, old=old, new=new)


def _fixed(parts: list[Part]) -> str:
    return "".join(part.text for part in parts if part.slot is None).replace(CACHE, "")


def _tool_changes(old: Outline, new: Outline) -> Iterator[str]:
    was, now = ([place for place in side if place[0] == TOOL] for side in (old, new))
    for places, others, verb in ((was, now, "no longer"), (now, was, "now")):
        names: list[str] = [tool_name(place) for place in places if place not in others]
        if len(names) == 1:
            yield Phrase("the tool {name} is {verb} offered", name=names[0], verb=verb)
        elif names:
            names[4:] = [f"{len(names) - 4} more"] if len(names) > 4 else []
            yield Phrase("the tools {names:and} are {verb} offered", names=names, verb=verb)
    kept = [place for place in was if place in now]
    for place in kept:
        if (before := _fixed(old[place])) != (after := _fixed(new[place])):
            yield _became(place_name(place, old), before, after)
    if kept != [place for place in now if place in was]:
        yield "the tools are listed in another order"


def _boundaries(blocks: Outline) -> list[str]:
    found: list[str] = []
    for place, parts in blocks.items():
        text = "".join(part.text for part in parts)
        for match in re.finditer(CACHE, text):
            name, rest = place_name(place, blocks), text[match.end() : match.end() + 200]
            rest = rest.replace(CACHE, "").strip().partition("\n")[0]
            where = "{name}, before {text}" if rest else "the end of {name}"
            found.append(Phrase(where, name=name, text=_quoted(rest)))
    return found


def _cache_changes(old: Outline, new: Outline) -> Iterator[str]:
    was, now = _boundaries(old), _boundaries(new)
    gone, come = (
        [item for item in was if item not in now],
        [item for item in now if item not in was],
    )
    for source, goal in zip(gone, come, strict=False):
        yield Phrase("a cache boundary moved from {old} to {new}", old=source, new=goal)
    yield from (Phrase("the cache boundary at {at} is gone", at=item) for item in gone[len(come) :])
    yield from (
        Phrase("there is a new cache boundary at {at}", at=item) for item in come[len(gone) :]
    )


def _spacing_changes(
    matches: list[tuple[Place | None, Place | None]], old: Outline, new: Outline
) -> Iterator[str]:
    for was, now in matches:
        if was and now and was[0] != TOOL:
            before, after = _fixed(old[was]), _fixed(new[now])
            if before != after and "".join(before.split()) == "".join(after.split()):
                yield f"the white space in {place_name(now, new)} changed"
