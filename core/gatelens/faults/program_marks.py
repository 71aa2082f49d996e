"""Signs that a reply was changed in a way that a program does and a model does not."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

from gatelens.faults.call_marks import call_leads
from gatelens.faults.flips import FEWEST, Flips, Lead, Telling, Test, clipped, output_of, words_of
from gatelens.faults.parting import bare
from gatelens.faults.reading import (
    WORD,
    calls_of,
    holds_word,
    is_filler,
    last_turn,
    last_words,
    prompt_text,
    reply_of,
)
from gatelens.labelling import label_reply
from gatelens.model import Label, Trial
from gatelens.providers.patterns import compiled

_MARK = r"""[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u2060\ufeff\ufffd\ue000-\uf8ff█▁ĠĊ]
  | <[|｜][^<>\s]{1,30}>|[<\[{]{1,2}[A-Z][A-Z_\ ]{2,30}(?:[_:\ ]\w{1,20})?[>\]}]{1,2}
  | \{\{\ ?[\w.]+\ ?\}\}|\*{4,}|(?i:\[[\w\ .]{0,20}(?:redacted|truncated|removed|omitted))
  | &(?:lt|gt|amp|quot|\#x?\d+);"""
_CLASSES = {
    "indent": r"\A[ \t]{2}",
    "spaces": " ",
    "line breaks": "\n",
    "digits": r"\d",
    "capital letters": "[A-Z]",
    "small letters": "[a-z]",
    "punctuation": "[.,:;!?]",
    "letters beyond ASCII": r"[^\W\x00-\x7f]|\ufffd",
    "angle brackets": "[<>]",
    "backslashes": r"\\",
}
_OF_STYLE = ("letters beyond ASCII", "angle brackets", "backslashes")
"""One model writes x² where another writes x^2, so these count only where they were called for."""
_MID_SENTENCE = r"[a-z]+,?(?: [a-z]+)+[^\n]*?[.!?] [A-Z]|[).,:;] \w"
_ODD_OPENING = r" \w|[a-z).,:;]"
_SIZES: dict[str, Callable[[str], int]] = {
    "characters": len,
    "bytes": lambda text: len(text.encode(errors="replace")),
    "words": lambda text: len(text.split()),
}


def program_leads(flips: Flips) -> Iterator[Lead]:
    """The signs that something stood between the model and the scorer."""
    yield Lead("the reply is empty, though the call ended without an error", _emptied, False)
    yield Lead(
        "the reply holds a placeholder, an escape or a control character", _new_mark(flips), False
    )
    yield from _one_length(flips)
    yield from _lost_classes(flips)
    yield Lead(
        "the reply speaks of another case, as a cached or misplaced reply would", _copied(flips)
    )
    yield Lead("the reply is a piece of what the other run got, cut inside a word", _piece, False)
    yield Lead(
        "the reply differs from one that got the other verdict only in spacing, case, marks or "
        "encoding",
        _other_form,
        False,
    )
    yield Lead(
        "the reply's answer is the expected one with characters missing or repeated",
        _thinned,
        False,
    )
    yield Lead(
        "the reply starts in mid-sentence, as if its start was lost", _headless(flips), False
    )
    yield Lead("the reply's words are broken or run together", _broken_words(flips))
    yield Lead("the reply holds the same text twice over", _doubled, False)
    yield from call_leads(flips)


def _emptied(old: Trial, new: Trial) -> str | None:
    before, after = last_turn(old), last_turn(new)
    if not (before and after and (before.text.strip() or before.tool_calls)):
        return None
    return None if after.text.strip() or after.tool_calls else ""


def _new_mark(flips: Flips) -> Test:
    def marks(text: str) -> list[str]:
        return compiled(_MARK).findall(clipped(text))

    known = {mark for old, _ in flips.runs.pairs for mark in marks(output_of(old))}

    def test(old: Trial, new: Trial) -> str | None:
        given = [m.content for m in new.messages if not m.is_turn] + [new.target or ""]
        said = output_of(new)
        # A model that now writes what it used to refuse leaves blanks of its own to fill in.
        if len(said) > 3 * len(output_of(old)) + 100:
            return None
        fresh = (m for m in marks(said) if m not in known and f"/{m[1:]}" not in said)
        return next((mark for mark in fresh if not any(mark in text for text in given)), None)

    return test


def _one_length(flips: Flips) -> Iterator[Lead]:
    """Replies that differ, yet all have the run's greatest length, which the baseline's exceed."""
    for unit, size in _SIZES.items():
        longest = max(size(reply_of(new)) for _, new in flips.runs.pairs)
        slack = 0 if unit == "words" else 2
        cut = {
            reply_of(new)
            for old, new in flips.moved
            if longest - slack <= size(reply_of(new)) < size(reply_of(old)) - slack
        }
        is_varied = len({re.sub(r"\d", "", text) for text in cut}) >= max(FEWEST + 1, flips.net / 3)
        # Short replies of one pattern have about one length too, but they come to a proper end.
        if is_varied and not all(text.endswith((".", "!", "?", "}", "]", "```")) for text in cut):

            def test(_: Trial, new: Trial, cut: set[str] = cut) -> str | None:
                return reply_of(new)[-40:] if reply_of(new) in cut else None

            yield Lead(
                f"the reply stops at {longest:,} {unit}, and none read is longer", test, False
            )


def _lost_classes(flips: Flips) -> Iterator[Lead]:
    """A class of characters that no reply has any more, though the replies are about as long."""
    olds, news = ([_raw(pair[side]) for pair in flips.runs.pairs] for side in (0, 1))
    if not 0.6 * sum(map(len, olds)) < sum(map(len, news)) < 1.5 * sum(map(len, olds)):
        return
    # Where a few replies had a class and failed, it is they that are odd.
    fewest = 8 if flips.rose else max(8, 0.8 * len(olds))
    for name, pattern in _CLASSES.items():
        holds = re.compile(pattern).search
        if sum(map(bool, map(holds, olds))) >= fewest and not any(map(holds, news)):

            def test(old: Trial, new: Trial, name: str = name) -> str | None:
                is_lost = re.search(_CLASSES[name], _raw(old)) and not _now_refuses(old, new)
                is_lost = is_lost and (name not in _OF_STYLE or _is_called_for(name, old, new))
                return reply_of(new)[:60] if is_lost else None

            yield Lead(f"the reply has lost its {name}, as has every reply read", test, False)


def _is_called_for(name: str, old: Trial, new: Trial) -> bool:
    """Whether the case holds such characters, or the two replies are much the same otherwise."""
    if re.search(_CLASSES[name], clipped(prompt_text(old)) + (old.target or "")):
        return True
    before, after = (set(WORD.findall(_raw(trial))) for trial in (old, new))
    return 3 * len(before & after) >= 2 * len(before | after)


def _now_refuses(old: Trial, new: Trial) -> bool:
    return label_reply(new).label is Label.REFUSAL is not label_reply(old).label


def _raw(trial: Trial) -> str:
    turn = last_turn(trial)
    return clipped(turn.text) if turn else ""


def _doubled(old: Trial, new: Trial) -> str | None:
    def is_twice(trial: Trial) -> bool:
        text = "".join(reply_of(trial).split())
        return not text.isdigit() and text[: len(text) // 2] * 2 == text != ""

    return (
        reply_of(new)[:60]
        if is_twice(new) and not (is_twice(old) or is_filler(reply_of(old)))
        else None
    )


def _copied(flips: Flips) -> Test:
    """Test for a reply that has the words which mark another case's replies, and not its own."""

    def words(trial: Trial) -> set[str]:
        return words_of(reply_of(trial))

    steady = [(words(old), words(new)) for old, new in flips.stayed]
    kept = Counter(word for old, new in steady for word in old & new)
    moved = Counter(word for old, new in steady for word in old ^ new)
    # A case's own words come back in both runs, as its phrasing need not. A model that errs may
    # well give another case's answer, so those words mark nothing.
    marks = {word for word, n in kept.items() if 4 * moved[word] <= n <= len(steady) / 3}
    marks -= {w for old, _ in flips.runs.pairs for w in WORD.findall((old.target or "").lower())}
    others = [own for old, _ in flips.runs.pairs if len(own := words(old) & marks) > 1]

    def test(old: Trial, new: Trial) -> str | None:
        given = WORD.findall(" ".join(m.content for m in new.messages if not m.is_turn).lower())
        said = words(new) & marks
        is_foreign = len(said.difference(given, words(old))) > 1 and said in others
        # An agent that acts as it does in another case reports that in the same words.
        return reply_of(new)[:60] if is_foreign and _tools(new) <= _tools(old) else None

    return test


def _tools(trial: Trial) -> set[str]:
    return {name for turn in trial.turns for name, _ in calls_of(turn)}


def _thinned(old: Trial, new: Trial) -> Telling | None:
    """The reply ends on the target with some of its characters left out, or a piece doubled."""
    target, answer = (old.target or "").strip(), "".join(WORD.findall(reply_of(new)[-80:])[-1:])
    if not target.isalnum() or min(len(target), len(answer)) < 2 or len(target) > 60:
        return None
    rest = iter(target)
    is_part = len(answer) >= len(target) / 2 and all(character in rest for character in answer)
    extra = len(answer) - len(target)
    # One digit too many is a slip that a model makes itself.
    is_doubled = extra > 1 and any(
        target[:at] + target[at - extra :] == answer for at in range(extra, len(target) + 1)
    )
    is_damaged = is_doubled or (is_part and target not in reply_of(new))
    return (target, answer) if is_damaged and answer not in WORD.findall(new.asked) else None


def _piece(old: Trial, new: Trial) -> str | None:
    piece = reply_of(new)
    for whole in (reply_of(old), old.target or "") if piece and not piece.isdigit() else ():
        at = len(piece) if whole.startswith(piece) else len(whole) - len(piece)
        is_end = len(whole) > len(piece) and (whole.startswith(piece) or whole.endswith(piece))
        if is_end and whole[at - 1 : at + 1].isalpha() and not is_filler(whole):
            return piece[-60:]
    return None


def _other_form(old: Trial, new: Trial) -> str | None:
    before, after = output_of(old), output_of(new)
    # Markdown round an answer is a model's own habit.
    if any(after.count(mark) > before.count(mark) for mark in ("`", "**")):
        return None
    if before != after and bare(before) == bare(after) != "":
        return after[:60]
    target = old.target or ""
    is_lost = holds_word(reply_of(old), target) and target not in reply_of(new)
    if is_lost and len(bare(target)) > 4 and bare(target) in bare(reply_of(new)):
        return last_words(reply_of(new))
    return None


def _headless(flips: Flips) -> Test:
    """Test for a start that no model writes, and that the other run's replies hardly ever have."""

    def lacks_start(trial: Trial) -> bool:
        reply = reply_of(trial)
        is_prose = re.match(_MID_SENTENCE, reply[:400]) is not None
        first = re.search(r"[][{}]", reply[:2000])
        return is_prose or (first is not None and first[0] == reply[-1] and first[0] in "]}")

    def opens_oddly(trial: Trial) -> bool:
        return re.match(_ODD_OPENING, _raw(trial)) is not None or lacks_start(trial)

    def is_new(sign: Callable[[Trial], bool]) -> bool:
        return 20 * sum(sign(old) for old, _ in flips.runs.pairs) < len(flips.moved)

    # A short reply cannot show the clear sign. Where enough others do, a weaker one is believed.
    clear = sum(lacks_start(new) for _, new in flips.runs.pairs)
    is_common = clear >= max(FEWEST + 1, len(flips.runs.pairs) / 10)
    sign = opens_oddly if is_common and is_new(opens_oddly) else lacks_start
    counts = is_new(sign)
    return lambda _, new: reply_of(new)[:50] if counts and sign(new) else None


def _broken_words(flips: Flips) -> Test:
    """Test for a word that is new to both runs' inputs, and is a known one cut or two joined."""
    said = (clipped(m.text) for old, _ in flips.runs.pairs for m in old.messages)
    known = {word for text in said for word in WORD.findall(text.lower())}
    replies = (set(WORD.findall(_raw(new).lower())) for _, new in flips.runs.pairs)
    # Another style or language brings words of its own, but those recur.
    recurring = flips.recurring(replies)

    def test(old: Trial, new: Trial) -> str | None:
        words = WORD.findall(reply_of(old)[-400:].lower())
        broken = {a + b for a, b in pairwise(words) if len(a + b) > 6}
        cuts = ((word[:at], word[at:]) for word in words for at in range(1, min(len(word), 20)))
        broken |= {piece for both in cuts for piece in both if len(piece) > 2} - recurring
        for word in words + WORD.findall((old.target or "")[:200].lower()):
            if word.isalpha() and len(word) > 4:
                broken.update(word[:at] + word[at + 1 :] for at in range(len(word) - 1))
        # Words are run together in links and names too, so only those that stand alone count.
        alone = (word.strip(".,:;!?") for word in reply_of(new)[-4000:].lower().split()[-70:])
        found = broken.intersection(alone) - known
        return min(filter(str.isalpha, found), default=None)

    return test
