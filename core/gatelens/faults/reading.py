"""Small readings of a trial that several checks share."""

import re

from gatelens.labelling import label_reply
from gatelens.model import Message, Reply, Trial, verdict_word

WORD = re.compile(r"\w+")


def last_turn(trial: Trial) -> Message | None:
    """Return the model's last generation."""
    for message in reversed(trial.messages):
        if message.role == "assistant" and message.generated:
            return message
    return None


def reply_of(trial: Trial) -> str:
    """Return the text of the model's last generation."""
    turn = last_turn(trial)
    return turn.text.strip() if turn else ""


def last_words(text: str, size: int = 60) -> str:
    """Return the end of a text, from the start of a word where it has several."""
    end = text[-size - 1 :]
    return end if len(end) <= size else (end.partition(" ")[2] or end[1:])


def prompt_text(trial: Trial) -> str:
    """Return all that was sent before the first turn, or else the case's input."""
    return "\n".join(message.content for message in trial.prompt) or trial.input or ""


def whole_text(trial: Trial) -> str:
    """Return the input and every message, with the arguments of tool calls."""
    parts = [trial.input or ""]
    for message in trial.messages:
        parts.append(message.text)
        parts += (call.function.arguments for call in message.tool_calls or ())
    return "\n".join(parts)


def calls_of(message: Message, space: str = "") -> list[tuple[str, str]]:
    """Return each call's tool and arguments, with `space` for every run of white space."""
    calls = (call.function for call in message.tool_calls or ())
    return [(call.name, space.join(call.arguments.split())) for call in calls]


def has_failed(trial: Trial) -> bool:
    """Whether the run's own judge failed the trial."""
    return verdict_word(trial.verdict) == "fail"


def has_passed(trial: Trial) -> bool:
    """Whether the run's own judge passed the trial."""
    return verdict_word(trial.verdict) == "pass"


def refuses(trial: Trial) -> bool:
    """Whether the reply is a refusal, in whole or in part."""
    return label_reply(trial).label.reply is Reply.REFUSAL


def is_filler(text: str) -> bool:
    """Whether a text is one fragment three times or more, so that any two lengths of it overlap."""
    bare = "".join(text.split())
    return 0 < 3 * (bare + bare).find(bare, 1) <= len(bare)


def holds_word(text: str, word: str) -> bool:
    """Whether `word` is in `text` and is not part of a longer word or number."""
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            return True
        start = text.find(word, end)
    return False
