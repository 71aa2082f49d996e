"""Prompts that differ only by pieces of each case's own text, as when a loader strips some.

What is left of such prompts is more alike than before, and would pass for new fixed text.
"""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from gatelens.shape.claims import Pair, Side
from gatelens.shape.sent import Place

_TOKEN = re.compile(r"\s*(?:\w+|\S)")
_LONGEST = 8000


class Removal(NamedTuple):
    """The one user message in which a pair differs, where one side is the other less some words."""

    place: Place
    is_loss: bool
    """Whether it is the second side that lacks them."""


def removal_in(pair: Pair) -> Removal | None:
    """Where one side of a pair is the other less some words, if it is."""
    old, new = (dict(side.sent.blocks) for side in pair)
    changed = [place for place in old if old[place] != new.get(place)]
    if list(old) != list(new) or len(changed) != 1 or changed[0][0] != "user":
        return None
    [place] = changed
    before, after = _words(old[place]), _words(new[place])
    left, whole = sorted((before, after), key=len)
    rest = iter(whole)
    is_part = len(left) < len(whole) and all(word in rest for word in left)
    return Removal(place, whole is before) if is_part else None


def own_piece(pair: Pair, removal: Removal) -> str | None:
    """The longest piece that one side lacks, unless any is fixed text or a slot's whole end."""
    longer, shorter = pair if removal.is_loss else reversed(pair)
    parts = longer.outline[removal.place]
    pieces = _pieces(_text(longer, removal.place), _text(shorter, removal.place))
    fixed = "".join(part.text for part in parts if part.slot is None)
    # A variable that is cut short or left out has words of its own.
    is_cut = len(pieces) == 1 and any(part.slot and part.text.endswith(pieces[0]) for part in parts)
    if is_cut or any(piece in fixed for piece in pieces):
        return None
    return max(pieces, key=len, default=None)


def _pieces(whole: str, left: str) -> list[str]:
    if len(whole) > _LONGEST:
        return []
    spaced = _TOKEN.findall(whole)
    edits = SequenceMatcher(None, _words(whole), _words(left), autojunk=False).get_opcodes()
    return ["".join(spaced[start:end]).strip() for tag, start, end, *_ in edits if tag == "delete"]


def _text(side: Side, place: Place) -> str:
    return dict(side.sent.blocks)[place]


def _words(text: str) -> list[str]:
    return [token.strip() for token in _TOKEN.findall(text)]
