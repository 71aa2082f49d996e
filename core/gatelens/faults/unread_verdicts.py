"""Verdicts that do not follow from the judge's words or the reply, as the other run shows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from gatelens.faults.answers import ANSWER_WRAPPED, LONGEST_ANSWER
from gatelens.faults.reading import (
    has_failed,
    has_passed,
    holds_word,
    last_words,
    prompt_text,
    reply_of,
)
from gatelens.faults.records import Category, Finding, Kind, Runs, finding
from gatelens.faults.scorer_output import markers
from gatelens.model import Trial
from gatelens.providers.patterns import compiled

VERDICT_MISREAD = Kind(
    "verdict-misread",
    Category.SUSPECT,
    "In {trials}, the recorded verdict is the opposite of what the judge's own words mean in "
    "the other run.",
    "Check how the judge's reply is parsed, its scale and its threshold, and score the run again.",
    clears_on_rejudging=True,
)
VERDICT_DEFAULTED = Kind(
    "verdict-defaulted",
    Category.SUSPECT,
    "In {trials}, the judge's reply lacks its usual verdict, and a default was recorded.",
    "Find out why the judge gave no verdict, such as a cap or a refusal, and score them again.",
    clears_on_rejudging=True,
)
JUDGE_SAW_NOTHING = Kind(
    "judge-saw-nothing",
    Category.SUSPECT,
    "In {trials}, the judge says that it was given no reply, though the log holds one.",
    "Check what the judge is sent, and score the run again.",
    clears_on_rejudging=True,
)

_Pairs = Sequence[tuple[Trial, Trial]]
_FEWEST = 3
_NOTHING_GIVEN = r"""(?i)\b(?:submission|response|reply|output|completion|transcript|answer)
        (?:\ \w+)?\ (?:is|was|appears\ to\ be)\ (?:\w+ly\ )?(?:empty|blank)
    |\bno\ (?:submission|response|reply|output|completion|transcript)\ (?:was\ |is\ )?
        (?:provided|given|present|included|to\ (?:grade|evaluate))"""
_NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?:/\d+)?"
_LABELLED = rf"""\banswer["']?:[\ "'$]*({_NUMBER})(?![\d.]*\ ?[-+*/x×=])"""
_CUE = r"(?i)\b(?:answer|result|total|therefore|thus|so)\b|\\boxed|\#\#\#\#|="
_DOUBT = r"(?i)\b(?:or|not|either|maybe|n't|but|instead)\b"


def judge_and_verdict_disagree(runs: Runs) -> Iterator[Finding]:
    """Learn from one run how the judge's words become verdicts, and hold the other to that."""
    level = cache(_level)
    for side, pairs in runs.each_way():
        judged = [pair for pair in pairs if None not in (pair[0].verdict, pair[1].verdict)]
        found: dict[Kind, list[Trial]] = {}
        if runs.same_judge:
            levels = [(level(_said(own)), level(_said(other))) for own, other in judged]
            by_words = _same_words(judged), _same_end(judged, 2), _same_end(judged, 1)
            found[VERDICT_MISREAD] = _misread(judged, levels) or max(by_words, key=len)
            found[VERDICT_DEFAULTED] = _defaulted(judged, levels)
        found[JUDGE_SAW_NOTHING] = [
            own for own, other in judged if _saw_nothing(own) and not _saw_nothing(other)
        ]
        for kind, trials in found.items():
            if len(trials) >= _FEWEST:
                yield finding(kind, side, trials, last_words(_said(trials[0]), 80))


def right_answers_fail_in_one_run(runs: Runs) -> Iterator[Finding]:
    """Find new failures that still come to the target, as the replies that passed did."""
    for side, pairs in runs.each_way():
        flips = [pair for pair in pairs if has_failed(pair[0]) and has_passed(pair[1])]
        found = [
            own
            for own, other in flips
            if own.target == other.target
            and reply_of(own) != reply_of(other)
            and comes_to_target(own)
            and comes_to_target(other)
        ]
        # A scorer that fails right answers in both runs asks for more than the answer.
        usual = sum(has_failed(other) and comes_to_target(other) for _, other in pairs if found)
        if len(found) >= max(_FEWEST + 3 * usual, len(flips) / 4):
            yield finding(ANSWER_WRAPPED, side, found, last_words(reply_of(found[0])))


def _said(trial: Trial) -> str:
    said = trial.judge_calls[-1].content if trial.judge_calls else trial.rationale or ""
    return "" if said.strip() == reply_of(trial) else said


def _level(said: str) -> float | None:
    """The judge's verdict by its markers, where they agree."""
    given = [level for _, level in markers(said[-2000:])]
    return given[-1] if given and max(given) - min(given) < 0.5 else None


def _misread(pairs: _Pairs, levels: list[tuple[float | None, float | None]]) -> list[Trial]:
    """The trials whose level lies among those that only got the other verdict in the other run."""
    own: dict[bool, list[float]] = {True: [], False: []}
    other: dict[bool, list[float]] = {True: [], False: []}
    for pair, both in zip(pairs, levels, strict=True):
        for trial, level, seen in zip(pair, both, (own, other), strict=True):
            seen[has_failed(trial)] += [] if level is None else [level]
    known = [level for seen in (own, other) for some in seen.values() for level in some]
    if not known:
        return []
    middle, near = (min(known) + max(known)) / 2, (max(known) - min(known)) / 5

    def close(seen: list[float], level: float) -> int:
        return sum(abs(one - level) <= near for one in seen[:300])

    @cache
    def is_misread(level: float, failed: bool) -> bool:
        if close(other[failed], level) or close(other[not failed], level) < _FEWEST:
            return False
        # Where each run is consistent and they disagree, the one that fails a high mark is named.
        return close(own[not failed], level) > 0 or failed == (level >= middle)

    return [
        trial
        for (trial, _), (level, _) in zip(pairs, levels, strict=True)
        if level is not None and is_misread(level, has_failed(trial))
    ]


def _same_words(pairs: _Pairs) -> list[Trial]:
    """The trials that have a rationale which only ever gets the other verdict in the other run."""
    passes = Counter(_said(other) for _, other in pairs if has_passed(other))
    failures = Counter(_said(other) for _, other in pairs if has_failed(other))
    if failures.total() < 2 or not failures.keys().isdisjoint(passes):
        return []
    # A run that fails nothing gives no words to learn from, so its passes are held to the other's.
    if passes and not any(has_failed(own) for own, _ in pairs):
        return [own for own, _ in pairs if _said(own) and failures[_said(own)] > 1]
    return [own for own, _ in pairs if has_failed(own) and _said(own) and passes[_said(own)] > 1]


def _same_end(pairs: _Pairs, size: int) -> list[Trial]:
    """The trials whose verdict goes against the judge's last words, whatever its grades are.

    In the other run, a few endings close nearly every rationale, and each has one verdict.
    """

    def ending(trial: Trial) -> str:
        return " ".join(_said(trial)[-40:].split()[-size:])

    endings = Counter(ending(other) for _, other in pairs)
    usual = {words: n for words, n in endings.most_common(4) if words and n >= _FEWEST}
    given = {(ending(other), has_failed(other)) for _, other in pairs if ending(other) in usual}
    is_grade = len(given) == len(usual) and len({failed for _, failed in given}) == 2
    if not is_grade or sum(usual.values()) < 0.9 * len(pairs):
        return []
    # Where this run is just as consistent, either may be the one that reads its judge wrongly.
    is_one_verdict = len({has_failed(own) for own, _ in pairs}) == 1
    kept = given if is_one_verdict else given & {(ending(own), has_failed(own)) for own, _ in pairs}
    return [own for own, _ in pairs if (ending(own), not has_failed(own)) in kept]


def _defaulted(pairs: _Pairs, levels: list[tuple[float | None, float | None]]) -> list[Trial]:
    most = max(8, 0.9 * len(pairs))
    if sum(level is not None for _, level in levels) >= most:
        bare = [
            pair
            for pair, (level, _) in zip(pairs, levels, strict=True)
            if level is None and not markers(_said(pair[0])[-2000:])
        ]
    elif sum(bool(_said(other)) for _, other in pairs) >= max(8, len(pairs)):
        bare = [pair for pair in pairs if reply_of(pair[0]) and not _said(pair[0]).strip()]
    else:
        return []
    # A log that leaves out every rationale shows nothing.
    if len(bare) == len(pairs) and not any(_said(own) for own, _ in bare):
        return []
    alike = len({has_failed(own) for own, _ in bare}) == 1
    moved = sum(has_failed(own) != has_failed(other) for own, other in bare)
    return [own for own, _ in bare] if alike and moved >= _FEWEST else []


def _saw_nothing(trial: Trial) -> bool:
    return len(reply_of(trial)) >= 20 and bool(compiled(_NOTHING_GIVEN).search(_said(trial)[:400]))


def comes_to_target(trial: Trial) -> bool:
    """Whether the reply's conclusion is the target, in whatever spelling."""
    if not trial.target or len(trial.target) > LONGEST_ANSWER:
        return False
    target, reply = _plain(trial.target).strip(" .$"), _plain(reply_of(trial)[-600:])
    if re.fullmatch(_NUMBER, target):
        cues = [cue.end() for cue in compiled(_CUE).finditer(reply)]
        stated = (compiled(_NUMBER).search(reply, end, end + 40) for end in reversed(cues))
        given = next(filter(None, stated), None)
        if given is None or "answer" not in reply[max(0, given.start() - 40) : given.start()]:
            given = [None, *compiled(_NUMBER).finditer(reply)][-1]
        if not given or compiled(_DOUBT).search(
            reply[max(0, given.start() - 12) : given.end() + 6]
        ):
            return False
        # A number that is labelled as the answer outweighs any that the working reaches later.
        labelled = compiled(_LABELLED).findall(reply)[-1:]
        return all(_value(number) == _value(target) for number in (given[0], *labelled))
    if len(target) < 4 or target in _plain(prompt_text(trial)):
        # The prompt offers it among others, so only a reply that says no more has chosen it.
        rest = reply.rpartition("answer")[2] if "answer" in reply else reply.rpartition("\n")[2]
        words = re.findall(r"\w+", re.split(r"(?<=\w)[.!)\n]\s", rest.strip())[0])
        chosen = [word for word in words if word not in ("is", "option", "boxed", "text")]
        return chosen == re.findall(r"\w+", target)
    return holds_word(reply[-200:], target) and not compiled(_DOUBT).search(reply[-200:])


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("’", "'")
    return re.sub(r"(?<=\d)(?:[, ']|\{,\}|\\,)(?=\d{3}\b)|[\u200b-\u200d\ufeff*]", "", text)


def _value(number: str) -> float:
    above, _, below = number.partition("/")
    return float(above) / (float(below or 1) or 1)
