"""Comparing the prompts of two runs, pair by pair."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from gatelens.model import Trial
from gatelens.phrases import Phrase, case_name
from gatelens.shape.claims import Pair, Side, broken_claims, exceptions
from gatelens.shape.comparison import ShapeComparison
from gatelens.shape.drawing import draw_shape, outlines_by_case, shape_of
from gatelens.shape.first_difference import first_difference
from gatelens.shape.fixed_text import shared_ends
from gatelens.shape.follow_ups import changed_follow_ups
from gatelens.shape.outline import (
    TASK,
    UNNAMED,
    Outline,
    Part,
    Sent,
    joined,
    outline,
)
from gatelens.shape.removals import own_piece, removal_in
from gatelens.shape.sampling import within_budget
from gatelens.shape.sent import SYSTEM_ROLES, TOOL, hides_tools, holds_prompt, without_media_digests
from gatelens.shape.wording import describe, describe_removal
from gatelens.text import count

_MOST_EXAMPLES = 4
_MOST_NAMED = 3
_REORDERED = "the same text in another order"


def compare_prompts(pairs: Sequence[tuple[Trial, Trial]]) -> ShapeComparison:
    """Compare what the baseline (first in each pair) and the candidate sent for the same cases."""
    held = [pair for pair in pairs if all(map(holds_prompt, pair))]
    if not held:
        baseline, candidate = (draw_shape([pair[side] for pair in pairs]) for side in (0, 1))
        unknown = ShapeComparison.unknown(baseline, candidate)
        return unknown if pairs else replace(unknown, sentences=["no pair of trials is left"])
    rows = within_budget(held)
    found = _compare_openings(rows)
    if len(rows) < len(held):
        note = f"the prompts are long, so {len(rows)} of {len(held)} pairs were read"
        found.unchecked.append(note)
    for old, new in changed_follow_ups(rows):
        found = replace(
            found,
            differs=True,
            sentences=found.sentences + describe(old, new),
            first_difference=found.first_difference or first_difference(old, new),
        )
    return found


def _compare_openings(rows: list[tuple[Trial, Trial]]) -> ShapeComparison:
    old = [Sent.of(trial, partner.case) for trial, partner in rows]
    new = [Sent.of(trial) for _, trial in rows]
    unchecked = []
    if any(hides_tools([row[side] for row in rows]) for side in (0, 1)):
        if any(trial.tools for row in rows for trial in row):
            unchecked.append("one log does not hold its tool definitions")
        old, new = ([_without_tools(item) for item in side] for side in (old, new))
    drawn = outlines_by_case(old), outlines_by_case(new)
    shapes = shape_of(drawn[0]), shape_of(drawn[1])
    if all(a.blocks == b.blocks for a, b in zip(old, new, strict=True)):
        return ShapeComparison(False, [], *shapes, unchecked=unchecked)

    distrust = _rewritten_variables(old, new)
    before, after = (
        map(Side, side, outline(side, exact=True, distrust=distrust)) for side in (old, new)
    )
    forward = list(map(Pair, before, after))
    backward = [Pair(other, own) for own, other in forward]
    groups = broken_claims(forward) + broken_claims(backward)
    examples = [
        (group, _plainest(forward[group[0]], drawn[0][group[0]][1], drawn[1][group[0]][1]))
        for group in sorted(groups, key=len, reverse=True)
    ] or _unplaced_changes(forward)
    examples = examples or _exceptional_cases(forward, backward)
    sentences = _sentences(examples, forward)
    first = first_difference(*(side.outline for side in examples[0][1])) if examples else None
    changed = _changed_cases(forward, {index for group, _ in examples for index in group})
    others = {pair.case for pair in forward if not pair.is_same}.difference(changed)
    if others and not examples:
        cases = count(len(others), "case")
        unchecked.append(f"text that is not fixed, such as context or filler, differs in {cases}")
    return ShapeComparison(bool(examples), sentences, *shapes, first, changed, unchecked)


def _exceptional_cases(forward: list[Pair], backward: list[Pair]) -> list[tuple[list[int], Pair]]:
    """Cases that lost or gained a message, a tool or fixed text, where the others did not."""
    reworded = set(_changed_cases(forward, set()))
    edits: dict[Hashable, dict[int, None]] = defaultdict(dict)
    for subject, group in (*exceptions(forward), *exceptions(backward)):
        is_scaffold = isinstance(subject, str) or subject[0] in (*SYSTEM_ROLES, TOOL)
        for index in group:
            # Where a log does not say which text is the case's own, rewording it looks the same.
            if is_scaffold or forward[index].case not in reworded:
                edits[_edit(forward[index])][index] = None
    groups = sorted(map(list, edits.values()), key=len, reverse=True)
    return [(group, _as_exception(forward[group[0]])) for group in groups]


def _as_exception(pair: Pair) -> Pair:
    """The pair outlined on its own: an exception is too rare to count as fixed text in its run."""

    def outlined(side: Side) -> Side:
        values = {text: name for name, text in side.sent.values.items() if text}
        blocks: Outline = {}
        for place, text in side.sent.blocks:
            own = max((value for value in values if value in text), key=len, default=None)
            head, _, tail = text.partition(own) if own else (text, "", "")
            parts = [Part(head), Part(own or "", values.get(own or "")), Part(tail)]
            blocks[place] = [part for part in parts if part.text]
        return Side(side.sent, blocks)

    return Pair(outlined(pair.own), outlined(pair.other))


def _plainest(pair: Pair, old: Outline, new: Outline) -> Pair:
    """The pair to put into words. Across a change of roles, the outlines as drawn read better."""
    if list(old) == list(new):
        return pair
    return Pair(Side(pair.own.sent, old), Side(pair.other.sent, new))


def _without_tools(sent: Sent) -> Sent:
    return replace(sent, blocks=[block for block in sent.blocks if block.place[0] != TOOL])


def _rewritten_variables(old: list[Sent], new: list[Sent]) -> set[str]:
    """Variables in which the same words changed for nearly all cases: they hold scaffold."""
    values: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for a, b in zip(old, new, strict=True):
        for name in a.values.keys() & b.values.keys():
            if a.values[name] != b.values[name]:
                values[name][a.case] = a.values[name], b.values[name]
    least = max(2, 0.9 * len({item.case for item in old}))
    return {name for name, cases in values.items() if _rewrapped(list(cases.values())) >= least}


def _rewrapped(changes: list[tuple[str, str]]) -> int:
    """How many of the texts kept the words that set them apart from the others."""
    words = [[set(re.findall(r"\w+", text)) for text in change] for change in changes]
    shared = set().union(*(set.intersection(*side) for side in zip(*words, strict=True)))
    return sum(before - shared == after - shared for before, after in words)


def _unplaced_changes(pairs: list[Pair]) -> list[tuple[list[int], Pair]]:
    """Changes inside or between slots that the log does not name: one edit made to most cases."""
    differing = [index for index, pair in enumerate(pairs) if not pair.is_same]
    edits: dict[Hashable, list[int]] = defaultdict(list)
    for index in differing:
        edits[_edit(pairs[index])].append(index)
    edit, group = max(edits.items(), key=lambda item: len(item[1]))
    total = len({pair.case for pair in pairs})
    cases = len({pairs[index].case for index in group})
    if len(group) < 0.8 * len(differing) or cases < max(min(total, 3), 2, total / 4):
        return []
    example = pairs[group[0]]
    if edit == _REORDERED:
        return [(group, example)]
    # Sent by fewer than all, one task reworded in the cases that share it is a change of cases.
    texts = {(_known(pairs[index].own), _known(pairs[index].other)) for index in group}
    if cases < total and len(texts) == 1 and _known(example.own) != _known(example.other):
        return []
    return [(group, Pair(_edit_as_fixed(*example), _edit_as_fixed(*reversed(example))))]


def _known(side: Side) -> frozenset[str]:
    return frozenset(side.sent.values.values())


def _edit(pair: Pair) -> Hashable:
    before, after = _fillings(pair.own), _fillings(pair.other)
    if before != after and sorted(before) == sorted(after):
        return _REORDERED
    theirs = dict(pair.other.sent.blocks)
    edits = []
    for place, text in pair.own.sent.blocks:
        if text != (other := theirs.get(place, "")):
            start, end = shared_ends([text, other])
            changed = (own[start : len(own) - end] for own in (text, other))
            edits.append((place[0], *map(without_media_digests, changed)))
    return tuple(edits) or pair.case


def _fillings(side: Side) -> list[str]:
    return [part.text for parts in side.outline.values() for part in parts if part.slot is not None]


def _edit_as_fixed(side: Side, other: Side) -> Side:
    """`side`, outlined so that just what sets it apart from `other` is fixed text."""
    theirs = dict(other.sent.blocks)
    blocks: Outline = {}
    for place, text in side.sent.blocks:
        start, end = shared_ends([text, theirs.get(place, "")])
        head, edit, tail = text[:start], text[start : len(text) - end], text[len(text) - end :]
        parts = [Part(head, UNNAMED), Part(edit), Part(tail, UNNAMED)]
        blocks[place] = joined([part for part in parts if part.text])
    return Side(side.sent, blocks)


def _sentences(examples: list[tuple[list[int], Pair]], pairs: list[Pair]) -> list[str]:
    total = len({pair.case for pair in pairs})
    cases: dict[str, set[str]] = defaultdict(set)
    described: dict[int, list[str]] = {}
    if examples and (trimmed := _own_text_trimmed(pairs[examples[0][0][0]], pairs)):
        sentence, indexes = trimmed
        described[indexes[0]] = [sentence]
        others = [(group, pair) for group, pair in examples if not set(indexes) >= set(group)]
        examples = [(indexes, pairs[indexes[0]]), *others]
    for group, example in examples:
        if group[0] not in described and len(described) < _MOST_EXAMPLES:
            described[group[0]] = describe(example.own.outline, example.other.outline)
    for group, _ in examples:
        for sentence in described.get(group[0], []):
            cases[sentence] |= {pairs[index].case for index in group}
    changed = {pairs[index].case for group, _ in examples for index in group}
    sentences = [
        sentence if len(changed) == total else _in_some(sentence, names, total)
        for sentence, names in cases.items()
    ]
    if len(changed) < total and (rest := changed.difference(*cases.values())):
        sentences.append(f"the prompt changed in other ways in {count(len(rest), 'more case')}")
    return sentences


def _own_text_trimmed(example: Pair, pairs: list[Pair]) -> tuple[str, list[int]] | None:
    """Where the example only lost or gained pieces of its own text: the words, and all like it."""
    removal = removal_in(example)
    piece = removal and own_piece(example, removal)
    if not (removal and piece):
        return None
    alike = [index for index, pair in enumerate(pairs) if removal_in(pair) == removal]
    is_only = len({_edit(pairs[index]) for index in alike}) == 1
    return describe_removal(removal, piece, example.own.outline, is_only=is_only), alike


def _in_some(change: str, cases: set[str], total: int) -> str:
    text = "{change} (in {some} of {total:#case} read)"
    if len(cases) <= _MOST_NAMED:
        text = "{change} (in {some} of {total:#case} read: {names:and})"
    names = [case_name(case) for case in sorted(cases)[:_MOST_NAMED]]
    return Phrase(text, change=change, some=len(cases), total=total, names=names)


def _changed_cases(pairs: list[Pair], rebuilt: set[int]) -> list[str]:
    """The cases whose own text changed. `rebuilt` are the pairs whose scaffold did."""
    texts: dict[str, list[tuple[str, str]]] = defaultdict(list)
    named = set()
    for index, pair in enumerate(pairs):
        old, new = pair.own.sent.values, pair.other.sent.values
        shared = old.keys() & new.keys()
        if pair.is_same or (shared and all(old[name] == new[name] for name in shared)):
            texts[pair.case].append(("", ""))
            continue
        if shared:
            named.add(pair.case)
        before, after = (_own_text(side, bool(shared)) for side in pair)
        # Under a new scaffold the edges of inferred slots shift, which is no change of the case.
        if index in rebuilt and not shared:
            continue
        texts[pair.case].append((before, after))
    # Text that differs from one attempt to the next is filler. Text new in most cases may be.
    changed = [
        case for case, seen in texts.items() if len(set(seen)) == 1 and seen[0][0] != seen[0][1]
    ]
    if len(changed) > len(texts) / 2:
        return [case for case in changed if case in named or len(texts[case]) > 1]
    return changed


def _own_text(side: Side, named_only: bool) -> str:
    parts = [part for parts in side.outline.values() for part in parts if part.slot is not None]
    values = side.sent.values.values()
    if not named_only:
        parts = [part for part in parts if part.slot == TASK] or parts
    texts = [text for text, slot in parts if not named_only or any(text in item for item in values)]
    return "\n".join(sorted(texts))
