"""The narrow facts of one trial: cuts, blocks, hashes and the signs that the checks look for."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from gatelens.faults import RunSigns, Sign
from gatelens.labelling import label_reply, template_key
from gatelens.model import Label, Message, Trial
from gatelens.providers import Finish, broke_off, capped_tokens, finish_kind, turn_block
from gatelens.shape.sent import prompt_key
from gatelens.store import bodies
from gatelens.store.flags import Flag
from gatelens.store.staging import StagedTrial, TrialRow, TurnRow

# Only a tag that opens a line counts, so that a reply about such tags stays as it is.
_OPENS = re.compile(r"^[ \t]*<(think|thinking)>", re.MULTILINE)
# Some chat templates open the tag in the prompt, so that the reply only closes it.
_ONLY_CLOSES = re.compile(r"</think>[ \t]*$", re.MULTILINE)
_VERDICT_WORDS = re.compile(r"(?:GRADE|VERDICT)\W{1,4}(?:[CIP]|PASS|FAIL)\b")
_NEVER_ANSWERED = int(Sign.ERROR_REPLY | Sign.CONTEXT_ERROR)
_ODD_SPACES = (*"\t\v\f\r\x1c\x1d\x1e\x1f", "  ")


def stage(trials: Sequence[Trial], run: RunSigns) -> list[StagedTrial]:
    """Work out all that the store keeps of some trials, and add their signs to those of the run.

    Each step goes over all the trials before the next starts, which keeps its code in the
    processor's caches.
    """
    turns = [trial.turns for trial in trials]
    for turn in chain.from_iterable(turns):
        if "<" in turn.content and "think" in turn.content:
            _lift_reasoning(turn)
    labels = [label_reply(trial).label for trial in trials]
    signs = list(map(run.add, trials, labels))
    hashes = list(map(_hashes, trials, turns))
    serialised = list(map(bodies.serialise, trials))
    packed = [(hashlib.sha256(text).digest()[:16], bodies.compress(text)) for text in serialised]
    return list(map(_rows, trials, turns, labels, map(int, signs), hashes, packed))


class _Hashes(NamedTuple):
    input: int | None
    prompt: int | None
    transcript: int | None
    template: int | None
    target: int | None


def _hashes(trial: Trial, turns: list[Message]) -> _Hashes:
    reply = turns[-1].text if turns else ""
    return _Hashes(
        _hash(_own_text(trial)),
        _hash(prompt_key(trial)),
        _hash(_transcript(trial)) if turns else None,
        _hash(template_key(reply)) if reply else None,
        _hash(trial.target or None),
    )


def _rows(
    trial: Trial,
    turns: list[Message],
    label: Label,
    signs: int,
    hashes: _Hashes,
    packed: tuple[bytes, bytes],
) -> StagedTrial:
    verdict = trial.verdict
    off_scale = verdict is not None and not 0 <= verdict <= 1
    failed = trial.error is not None and trial.error.model_dump() != _NO_ERROR
    row = TrialRow(
        case_name=trial.case,
        attempt=trial.attempt or 1,
        verdict=None if off_scale else verdict,
        counted=trial.counted,
        label=str(label),
        errored=failed or bool(signs & _NEVER_ANSWERED) or broke_off(turns),
        flags=_flags(trial, turns, label, off_scale),
        signs=signs,
        tags=_tag_set(*trial.tags),
        input_hash=hashes.input,
        prompt_hash=hashes.prompt,
        transcript_hash=hashes.transcript,
        template_hash=hashes.template,
        target_hash=hashes.target,
        digest=packed[0],
        body=packed[1],
    )
    rows = [_turn_row(number, turn) for number, turn in enumerate(turns, 1)]
    if signs & _NEVER_ANSWERED:
        # A request that overflows the window ends as `model_length`, and yet nothing was cut off.
        rows[-1] = rows[-1]._replace(said_cut=False)
    return StagedTrial(row, rows or [TurnRow(0)], trial.other_scores, trial.edits, trial.rejudged)


# What `"error": ""` reads as: harnesses write it for a call that went well.
_NO_ERROR = {"status": None, "code": None, "message": ""}


@lru_cache(maxsize=1024)
def _tag_set(*tags: str) -> str:
    return json.dumps(sorted(set(tags)))


def _flags(trial: Trial, turns: list[Message], label: Label, off_scale: bool) -> int:
    flags = 0
    if label is Label.INPUT_BLOCK and turns and not turn_block(turns[0]):
        flags += Flag.BLOCKED_LATE
    if trial.cached:
        flags += Flag.CACHED
    if any(turn.inline_reasoning for turn in turns):
        flags += Flag.REASONING_IN_REPLY
    if off_scale:
        flags += Flag.OFF_SCALE
    if turns and _holds_verdict(turns[-1].text):
        flags += Flag.VERDICT_IN_REPLY
    return flags


def _holds_verdict(reply: str) -> bool:
    # A search for one character is many times quicker than one for a word.
    may_hold = "D" in reply and "R" in reply and ("GRADE" in reply or "VERDICT" in reply)
    return may_hold and bool(_VERDICT_WORDS.search(reply))


def _turn_row(number: int, turn: Message) -> TurnRow:
    usage = turn.usage
    made = usage.output_tokens if usage else None
    if made and turn.max_tokens and made >= turn.max_tokens:
        # The store finds cuts by this count, so it must be the one that the cap limits.
        made = capped_tokens(turn) or None
    return TurnRow(
        number,
        usage.input_tokens if usage else None,
        made,
        usage.reasoning_tokens if usage else None,
        turn.max_tokens or None,
        turn.finish_reason,
        len(turn.text.strip()),
        finish_kind(turn.finish_reason) is Finish.CUT or turn.inline_reasoning == "unclosed",
    )


def _lift_reasoning(turn: Message) -> None:
    """Move `<think>` text out of a reply and into its reasoning."""
    if turn.inline_reasoning:
        return
    text = turn.content
    if opening := _OPENS.search(text):
        thought, closed, after = text[opening.end() :].partition(f"</{opening[1]}>")
        turn.content = (text[: opening.start()] + after).strip()
        turn.inline_reasoning = "closed" if closed else "unclosed"
    elif (closing := _ONLY_CLOSES.search(text)) and "<think>" not in text[: closing.start()]:
        thought, turn.content = text[: closing.start()], text[closing.end() :].strip()
        turn.inline_reasoning = "closed"
    else:
        return
    turn.reasoning = "\n".join(filter(None, (turn.reasoning, thought.strip()))) or None


def _own_text(trial: Trial) -> str | None:
    """The text by which a case is known in another run."""
    text = trial.input
    if text is None:
        text = "\n".join(message.content for message in trial.prompt if message.role == "user")
    # Splitting a long text into lines is quicker than into words, and usually comes to the same.
    lines = " ".join(filter(None, map(str.strip, text.split("\n"))))
    is_plain = lines.isascii() and not any(map(lines.__contains__, _ODD_SPACES))
    return (lines if is_plain else " ".join(lines.split())) or None


def _transcript(trial: Trial) -> str:
    """All that a judge would read, without the ids and counts that differ from call to call."""
    parts = [] if trial.messages[0].role != "assistant" else [trial.input or ""]
    for message in trial.messages:
        parts += (message.role, message.text, message.reasoning or "")
        for call in message.tool_calls or ():
            parts += (call.function.name, call.function.arguments)
    return "\0".join(parts)


def _hash(text: str | None) -> int | None:
    if text is None:
        return None
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
