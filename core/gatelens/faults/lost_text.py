"""Replies that hold less or more than the model generated."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median
from typing import NamedTuple

from gatelens.faults.reading import calls_of, has_failed, is_filler, last_turn, reply_of
from gatelens.faults.records import Category, Finding, Kind, Runs, finding
from gatelens.model import Message, Trial
from gatelens.providers import Finish, finish_kind

REPLY_LOST = Kind(
    "reply-lost",
    Category.SERVING,
    "In {trials}, the model generated more than the log's reply holds, so text or a tool call "
    "was dropped, or left in the reasoning.",
    "Check how the harness reads, streams and stores replies, and the server's parsers.",
)
REPLY_DOUBLED = Kind(
    "reply-doubled",
    Category.SERVING,
    "In {trials}, the scored reply holds far more text than the model generated.",
    "Check how the harness joins streamed chunks and retries.",
)
REPLY_TRIMMED = Kind(
    "reply-trimmed",
    Category.SERVING,
    "In {trials}, the reply has lost its first or last characters, or its indent.",
    "Check what strips or streams the replies before they are scored.",
)

_Pairs = Sequence[tuple[Trial, Trial]]
_FEWEST = 3
_FEWEST_TOKENS = 12
_FEWEST_LOST = 8
"""Fewer tokens than this can go on a short reply's marks and on the end of its turn."""
_FEWEST_CHARACTERS = 16
"""Shorter arguments take too few tokens to be missed."""
_NEEDS_MORE = re.compile(r"(?:,| [-+=×/]| (?:the|an|of|and|or|is))$")
_LABEL = re.compile(r"\W{0,4}[^\W\d][\w ]{0,20}:")
_ANNOUNCES_CALLS = ("tool_calls", "tool_use", "function_call")


class _Size(NamedTuple):
    characters: int
    tokens: int

    @property
    def ratio(self) -> float:
        return self.characters / self.tokens


class _Call(NamedTuple):
    tool: str
    size: int
    """The characters of its arguments."""
    tokens: float


def text_lost_in_one_run(runs: Runs) -> Iterator[Finding]:
    """Find replies that do not fit their tokens, or are a piece of what the other run got."""
    for side, pairs in runs.each_way():
        lost = [(own, other) for own, other in pairs if _is_empty(own) and not _is_empty(other)]
        found: dict[Kind, _Pairs] = {REPLY_LOST: lost}
        if runs.same_model:
            shorter, found[REPLY_DOUBLED] = _unlike_their_tokens(pairs)
            lost += [pair for pair in shorter if not _is_empty(pair[0])]
            lost += _arguments_lost(pairs)
            found[REPLY_TRIMMED] = _trimmed(pairs)
        trimmed = found.get(REPLY_TRIMMED, ())
        found[REPLY_TRIMMED] = (*trimmed, *_unfinished(pairs), *_broken_off(pairs))
        for kind, shown in found.items():
            chosen = list({id(pair[0]): pair for pair in shown}.values())
            worse = sum(has_failed(own) - has_failed(other) for own, other in chosen)
            if abs(worse) >= max(_FEWEST, len(chosen) / 5):
                example = _damaged_end(*chosen[0]) if kind is REPLY_TRIMMED else ""
                yield finding(kind, side, (own for own, _ in chosen), example)


def _damaged_end(own: Trial, other: Trial) -> str:
    reply = reply_of(own)
    return reply[:60] if reply[-3:] == reply_of(other)[-3:] else reply.rpartition("\n")[2][-60:]


def _is_empty(trial: Trial) -> bool:
    """Whether a call ended normally and generated text or a call, and yet the log has none."""
    turn = last_turn(trial)
    if not turn or turn.tool_calls or turn.filtered or trial.error:
        return False
    if turn.finish_reason in _ANNOUNCES_CALLS:
        return True
    spent = turn.usage.output_tokens or 0 if turn.usage else 0
    return not turn.text.strip() and _is_whole(turn) and (spent >= 8 or bool(turn.reasoning))


def _arguments_lost(pairs: _Pairs) -> _Pairs:
    """The pairs whose own call has no arguments, though it took the tokens of one that has."""
    usual: dict[str, list[_Call]] = defaultdict(list)
    for call in (call for _, other in pairs for call in _lone_calls(other)):
        usual[call.tool].append(call)
    least = {
        tool: median(call.tokens - call.size / 8 for call in calls)
        for tool, calls in usual.items()
        if min(call.size for call in calls) >= _FEWEST_CHARACTERS
    }
    bare = [
        (pair, call.tokens >= least[call.tool])
        for pair in pairs
        for call in islice((c for c in _lone_calls(pair[0]) if c.tool in least and not c.size), 1)
    ]
    return [pair for pair, _ in bare] if sum(paid for _, paid in bare) > 0.8 * len(bare) else []


def _lone_calls(trial: Trial) -> Iterator[_Call]:
    for turn in trial.turns:
        if turn.usage and turn.usage.output_tokens and len(calls := calls_of(turn)) == 1:
            [(tool, arguments)] = calls
            spent = turn.usage.output_tokens - (turn.usage.reasoning_tokens or 0)
            yield _Call(tool, len(arguments.strip("{}")), spent - len(turn.text) / 4)


def _is_whole(turn: Message) -> bool:
    if turn.max_tokens and turn.usage and (turn.usage.output_tokens or 0) >= turn.max_tokens:
        return False
    return bool(turn.tool_calls) or finish_kind(turn.finish_reason) in (
        Finish.NORMAL,
        Finish.UNKNOWN,
    )


def _unlike_their_tokens(pairs: _Pairs) -> tuple[_Pairs, _Pairs]:
    """The pairs whose own text is far too short for its tokens, and those where it is too long."""
    sized = [(pair, _size(pair[0]), _size(pair[1])) for pair in pairs]
    usual = _usual_ratio([other for _, _, other in sized if other])
    short, long, shrank = [], [], 0
    for pair, own, other in sized if usual else ():
        # English has about four characters a token, so a run with far more is itself the odd one.
        is_dense = own and other and own.ratio < 0.72 * min(usual, other.ratio, 4)
        if own and other and is_dense and own.tokens - own.characters / usual >= _FEWEST_LOST:
            short.append(pair)
            shrank += own.characters < 0.8 * other.characters and own.tokens < 1.5 * other.tokens
        elif own and other and own.ratio > 1.75 * max(usual, other.ratio, 3.6):
            long.append(pair)
    # Denser text, or reasoning that is not reported, takes more tokens and loses no characters.
    return short if 2 * shrank > len(short) else [], long


def _size(trial: Trial) -> _Size | None:
    """All that a trial's turns hold, where that is plain text and each ended normally."""
    characters = tokens = 0
    for turn in trial.turns:
        # A call that is recorded twice was generated once.
        calls = {(c.id, c.function.name, c.function.arguments) for c in turn.tool_calls or ()}
        text = turn.text + "".join(f"<call>{name}</call>{given}" for _, name, given in calls)
        if not (turn.usage and text.isascii() and _is_whole(turn)):
            return None
        if turn.reasoning and not turn.usage.reasoning_tokens:
            return None
        characters += len(text)
        tokens += (turn.usage.output_tokens or 0) - (turn.usage.reasoning_tokens or 0)
    return _Size(characters, tokens) if tokens >= _FEWEST_TOKENS and characters else None


def _usual_ratio(sizes: Sequence[_Size]) -> float:
    """A run's characters for a token. It is 0 unless its counts follow its text closely."""
    if len(sizes) < 8 or len({size.tokens for size in sizes}) < 2:
        return 0
    usual = median(size.ratio for size in sizes)
    close = sum(0.72 * usual < size.ratio < 1.4 * usual for size in sizes)
    return usual if 2 <= usual <= 8 and close >= 0.9 * len(sizes) else 0


def _trimmed(pairs: _Pairs) -> _Pairs:
    turns = [(pair, last_turn(pair[0]), last_turn(pair[1])) for pair in pairs]
    both = [(pair, own, other) for pair, own, other in turns if own and other and own.text]
    indented = [pair for pair, _, other in both if other.text.startswith(("  ", "\t"))]
    if indented and not any(own.text[0].isspace() for _, own, _ in both):
        return indented
    pieces = [pair for pair, own, other in both if _is_piece(own, other, pair[0].target)]
    # Now and then a wrong number is one end of the right one.
    moved = sum(has_failed(own) != has_failed(other) for own, other in pairs)
    return pieces if 4 * len(pieces) >= moved else []


def _unfinished(pairs: _Pairs) -> _Pairs:
    """The new failures whose last line is only the start of their partner's."""

    def is_start(own: Trial, other: Trial) -> bool:
        turn = last_turn(own)
        line, whole = (reply_of(trial).rpartition("\n")[2] for trial in (own, other))
        is_open = len(line) > 2 and line[-1] not in ".!?" and turn and _is_whole(turn)
        rest = whole.removeprefix(line) if is_open and whole.startswith(line) else ""
        return (other.target or "").strip() in rest and any(map(str.isalnum, rest))

    flips = [(own, other) for own, other in pairs if has_failed(own) and not has_failed(other)]
    found = [pair for pair in flips if is_start(*pair)]
    return found if len(found) >= max(_FEWEST + 1, len(flips) / 3) else []


def _broken_off(pairs: _Pairs) -> _Pairs:
    """The pairs whose own reply stops in mid-sentence and fails, which the other run's never do."""
    found = [
        (own, other)
        for own, other in pairs
        if _stops_midway(own) and len(reply_of(own)) < 0.85 * len(reply_of(other))
    ]
    usual = sum(_stops_midway(other) for _, other in pairs if found)
    is_new = len(found) >= _FEWEST + 1 + 5 * usual
    if not is_new or sum(has_failed(own) for own, _ in found) < 0.8 * len(found):
        return []
    return [*found, *_end_otherwise(pairs)]


def _end_otherwise(pairs: _Pairs) -> _Pairs:
    """The failures that lack the other run's usual ending. A cut often leaves no clearer sign."""

    def ending(trial: Trial) -> str:
        line = reply_of(trial).rpartition("\n")[2]
        label = _LABEL.match(line)
        return label[0] if label else line[-1:]

    usual = dict(Counter(ending(other) for _, other in pairs).most_common(3))
    if sum(usual.values()) < 0.9 * len(pairs):
        return []
    return [
        (own, other)
        for own, other in pairs
        if has_failed(own) and ending(other) in usual and ending(own) not in usual
        if (turn := last_turn(own))
        and _is_whole(turn)
        and 0 < len(turn.text) < len(reply_of(other))
    ]


def _stops_midway(trial: Trial) -> bool:
    turn, reply = last_turn(trial), reply_of(trial)
    if not turn or turn.tool_calls or not _is_whole(turn) or len(reply) < 25:
        return False
    line = reply.rpartition("\n")[2]
    if _leaves_open(reply, line):
        return True
    is_prose = (
        line.isascii() and line.count(" ") >= 3 and not line.startswith((" ", "\t", "-", "*"))
    )
    has_sentences = ". " in reply or ".\n" in reply
    return is_prose and line[-1].isalnum() and "answer" not in line[-40:].lower() and has_sentences


def _leaves_open(reply: str, last_line: str) -> bool:
    """Whether a code fence or a bracket is never closed, or the last word needs another."""
    if reply.count("```") % 2:
        # Where the prompt opens the fence, the reply only closes it.
        return reply.rpartition("```")[2].strip() != ""
    opened, closed = (sum(map(last_line.count, marks)) for marks in ("([{", ")]}"))
    return (opened > closed and ":(" not in last_line) or bool(_NEEDS_MORE.search(last_line[-8:]))


def _is_piece(own: Message, other: Message, target: str | None) -> bool:
    """Whether a reply is one end of its partner's or of the target, and not for want of tokens."""
    tokens = [turn.usage.output_tokens or 0 if turn.usage else 0 for turn in (own, other)]
    piece = own.text.strip()
    for whole in (other.text.strip(), target or "") if piece and _is_whole(own) else ():
        if whole == piece or not (whole.startswith(piece) or whole.endswith(piece)):
            continue
        at = len(piece) if whole.startswith(piece) else len(whole) - len(piece)
        is_paid_for = tokens[0] > 0 and whole != target and len(piece) < 0.8 * len(whole)
        if tokens[0] >= tokens[1] and (is_paid_for or whole[at - 1 : at + 1].isalnum()):
            return not is_filler(whole)
    return False
