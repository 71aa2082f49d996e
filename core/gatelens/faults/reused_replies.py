"""Replies that were not made for their trial: they are another model's, or another case's."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gatelens.faults.answers import short_target
from gatelens.faults.reading import WORD, has_failed, has_passed, is_filler, prompt_text, reply_of
from gatelens.faults.records import Category, Finding, Kind, Runs, finding
from gatelens.labelling import label_reply
from gatelens.model import Label, Trial

CACHE_OTHER_MODEL = Kind(
    "cache-other-model",
    Category.SUSPECT,
    "In {trials}, two different models gave the same reply word for word, "
    "so one of them may never have been asked.",
    "Clear or turn off the response cache, check which model the endpoint serves, and run again.",
    doubts_verdicts=False,
)
REPLIES_MISALIGNED = Kind(
    "replies-misaligned",
    Category.SUSPECT,
    "In {trials}, the reply belongs to another case.",
    "Make the harness match each reply to its request by id and not by order, and run again.",
)
ATTEMPTS_IDENTICAL = Kind(
    "attempts-identical",
    Category.HARNESS,
    "In {trials}, all attempts at a case have the same reply word for word, as they do not in the "
    "other run, so one attempt stands for several.",
    "Give each attempt its own seed and cache key, and run again.",
    doubts_verdicts=False,
)

_Pairs = Sequence[tuple[Trial, Trial]]
_SHORTEST_OWN = 40
_LONG = 300
_FEWEST = 8
_FEWEST_MOVED = 4
_SCREENED = 100
_READ = 600


def same_replies_from_two_models(runs: Runs) -> Iterator[Finding]:
    """Find replies that are too long, and too many, for two models to share by chance."""
    if runs.same_model or _are_aliases(runs):
        return
    replies = [(new, reply_of(old), reply_of(new)) for old, new in runs.pairs]
    long = [item for item in replies if max(len(item[1]), len(item[2])) >= _SHORTEST_OWN]
    same = [(trial, text) for trial, before, text in long if text == before]
    nearly_all = len(same) >= 0.95 * len(long)
    if not nearly_all:
        # Close relatives agree on many short replies, and on long ones too when they are greedy.
        sampled = bool(runs.candidate.decoding and runs.candidate.decoding.temperature)
        same = [(t, text) for t, text in same if t.from_cache or (sampled and len(text) >= _LONG)]
    own = {_own_words(t, text) for t, text in same[: 20 * _FEWEST] if _is_own_work(t, text)}
    if len(own) >= _FEWEST and len(same) >= 0.2 * len(long):
        yield finding(CACHE_OTHER_MODEL, "candidate", (t for t, _ in same), same[0][1])


def attempts_alike_in_one_run(runs: Runs) -> Iterator[Finding]:
    """Find attempts that are copies, where a case's verdict rests on any or on all of them."""
    if (
        runs.candidate.rule not in ("any", "all")
        or runs.baseline.decoding != runs.candidate.decoding
    ):
        return
    for side, pairs in runs.each_way():
        cases = defaultdict(list)
        for own, other in pairs:
            if len(reply_of(own)) >= _SHORTEST_OWN:
                cases[own.case].append((own, other))
        groups = [group for group in cases.values() if len(group) > 1]
        copied, usual = (
            [group for group in groups if len({reply_of(pair[at]) for pair in group}) == 1]
            for at in (0, 1)
        )
        if len(copied) >= max(_FEWEST, 0.9 * len(groups), 3 * len(usual)):
            trials = (own for group in copied for own, _ in group)
            yield finding(ATTEMPTS_IDENTICAL, side, trials, "", proof=True)


def _are_aliases(runs: Runs) -> bool:
    """Whether the two names differ only in a route or a snapshot's date."""
    names = [
        (m.model.name or "").lower().rpartition("/")[2] for m in (runs.baseline, runs.candidate)
    ]
    short, long = sorted(names, key=len)
    rest = long.removeprefix(short).strip("-@:").replace("-", "")
    return long.startswith(short) and (
        rest in ("", "latest") or (rest.isdecimal() and len(rest) > 3)
    )


def _is_own_work(trial: Trial, text: str) -> bool:
    """Whether the model had a choice of words, which it has not in a copy or a stock refusal."""
    if text in prompt_text(trial) or text in (trial.target or ""):
        return False
    return label_reply(trial).label in (Label.ANSWER, Label.UNSURE)


def _own_words(trial: Trial, text: str) -> str:
    """A reply without what a template would fill in: the question, the case's id and numbers."""
    given = re.findall(r"\d+", f"{trial.case} {trial.attempt} {trial.asked}")
    numbers = {number.lstrip("0") for number in given}
    words = re.findall(r"\d+|\D+", text.replace(trial.asked, ""))
    rest = "".join(word for word in words if word.lstrip("0") not in numbers)
    return rest.replace(trial.case, "")


def replies_of_other_cases(runs: Runs) -> Iterator[Finding]:
    """Find replies that fit another case, in one run far more often than in the other."""
    questions = _Questions([new for _, new in runs.pairs])
    for side, pairs in runs.each_way():
        moved = (
            _about_other_questions(pairs, questions)
            or _name_other_subjects(pairs, questions)
            or _answers_shifted(pairs)
            or _replayed(pairs)
        )
        if len({trial.case for trial in moved}) >= _FEWEST_MOVED:
            owners = _owners(moved, pairs, questions)
            yield finding(REPLIES_MISALIGNED, side, moved, reply_of(moved[0]), owners=owners)


def _owners(moved: Sequence[Trial], pairs: _Pairs, questions: "_Questions") -> dict[str, str]:
    """The one other case that each reply passed in, fits the question of, or has the target of."""
    homes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for own, other in pairs:
        homes["reply", reply_of(other)].add(own.case)
        homes["asked", own.asked[-_READ:]].add(own.case)
        homes["target", (own.target or "").strip().lower()].add(own.case)
        if has_passed(own):
            homes["reply", reply_of(own)].add(own.case)

    def keys(trial: Trial) -> Iterator[tuple[str, str]]:
        yield "reply", (reply := reply_of(trial))
        if questions.is_astray(trial, trial.asked):
            yield "asked", questions.fits(reply).most_common(1)[0][0]
        yield from (("target", word) for word in WORD.findall(reply[-80:].lower())[-1:])

    found = {}
    for trial in moved:
        sole = (cases for key in keys(trial) if len(cases := homes[key] - {trial.case}) == 1)
        if owner := next(sole, None):
            found[trial.case] = owner.pop()
    return found


def _replayed(pairs: _Pairs) -> list[Trial]:
    """New failures whose long reply passed word for word in a case with another target."""
    passed = {reply_of(own): own.target for own, _ in pairs if has_passed(own) and own.target}
    others = Counter(reply_of(other) for _, other in pairs)
    return [
        own
        for own, other in pairs
        if has_failed(own)
        and has_passed(other)
        and len(reply := reply_of(own)) >= _SHORTEST_OWN
        and len(target := passed.get(reply) or "") > 1
        and target != own.target
        and target not in prompt_text(own)
        and others[reply] < 2
        and not is_filler(reply)
    ]


class _Questions:
    """An index of the words that few questions have, which a reply to one tends to repeat."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        texts = dict.fromkeys(trial.asked[-_READ:] for trial in trials)
        self._holders: dict[str, list[str]] = defaultdict(list)
        for text in texts:
            for word in set(WORD.findall(text.lower())):
                self._holders[word].append(text)
        most = min(max(2, len(texts) // 4), 50)
        self._weights = {
            word: math.log(len(texts) / len(holders))
            for word, holders in self._holders.items()
            if len(holders) <= most
        }
        self.fits = lru_cache(maxsize=2 * _SCREENED)(self._fits)
        self._enough = 1.3 * math.log(max(len(texts), 2))

    def _fits(self, reply: str) -> Counter[str]:
        """Score each question by the rare words that a reply shares with it."""
        scores: dict[str, float] = defaultdict(float)
        for word in self._weights.keys() & WORD.findall(reply[:_READ].lower()):
            for text in self._holders[word]:
                scores[text] += self._weights[word]
        return Counter(scores)

    def subject_of(self, trial: Trial) -> str | None:
        """The one question whose own words a reply has, where there is just one."""
        words = filter(str.isalpha, WORD.findall(reply_of(trial)[:_READ].lower()))
        found = {own[0] for word in words if len(own := self._holders.get(word, [])) == 1}
        return found.pop() if len(found) == 1 else None

    def is_astray(self, trial: Trial, question: str) -> bool:
        """Whether a trial's reply fits some other question far better than the given one."""
        scores = self.fits(reply_of(trial))
        best = max(scores.values(), default=0)
        return best >= self._enough and best > 2 * scores[question[-_READ:]]

    def is_at_home(self, trial: Trial, question: str) -> bool:
        """Whether no question fits a trial's reply better than the given one."""
        scores = self.fits(reply_of(trial))
        return bool(scores) and scores[question[-_READ:]] >= max(scores.values())


def _about_other_questions(pairs: _Pairs, questions: _Questions) -> list[Trial]:
    """Replies that speak of another question, where the other run's speak of their own."""

    def moved(own: Trial, other: Trial) -> bool:
        return questions.is_astray(own, own.asked) and questions.is_at_home(other, own.asked)

    differing = [pair for pair in pairs if reply_of(pair[0]) != reply_of(pair[1])]
    screened = differing[:: len(differing) // _SCREENED + 1]
    forth = sum(moved(own, other) for own, other in screened)
    if forth < max(_FEWEST_MOVED, 0.1 * len(screened)):
        return []
    if forth < _FEWEST_MOVED + 5 * sum(moved(other, own) for own, other in screened):
        return []
    homes = Counter(reply_of(other) for _, other in pairs)
    found = [
        own
        for own, other in differing
        if (homes[reply_of(own)] == 1 and len(reply_of(own)) >= _SHORTEST_OWN) or moved(own, other)
    ]
    # A stock reply, such as an error or a refusal, fits whichever question shares its words.
    fitted = {text for own in found for text, _ in questions.fits(reply_of(own)).most_common(1)}
    return found if 2 * len(fitted) > len({own.case for own in found}) else []


def _name_other_subjects(pairs: _Pairs, questions: _Questions) -> list[Trial]:
    """Failures that each speak of one other question, where their partners keep to theirs."""
    failures = [(own, other) for own, other in pairs if has_failed(own)]
    gained = {own.case for own, other in failures if has_passed(other)}
    if len(gained) < _FEWEST:
        return []
    found = [
        (own, subject)
        for own, other in failures
        if len(reply_of(own)) >= _SHORTEST_OWN
        and (subject := questions.subject_of(own)) not in (None, own.asked[-_READ:])
        and questions.subject_of(other) == own.asked[-_READ:]
    ]
    subjects = {subject for _, subject in found}
    is_spread = len(subjects) >= max(_FEWEST, len(gained) / 2)
    return [own for own, _ in found] if is_spread else []


def _answers_shifted(pairs: _Pairs) -> list[Trial]:
    """New failures whose short answers are the targets of their neighbours, or of one another."""
    answers = {
        place: WORD.findall(reply_of(own)[-80:].lower())[-1:]
        for place, (own, other) in enumerate(pairs)
        if own.target and own.target == other.target and has_failed(own) and has_passed(other)
    }
    if len(answers) < _FEWEST:
        return []
    targets = [WORD.findall(short_target(own).lower()) for own, _ in pairs]
    # With two possible answers every wrong one is the other, and often that of a neighbour.
    if len({tuple(target) for target in targets}) < 4:
        return []
    for shift in (1, -1, 2, -2):
        fitting = [
            pairs[place][0]
            for place, answer in answers.items()
            if answer and answer == targets[(place + shift) % len(pairs)]
        ]
        if len(fitting) >= max(_FEWEST, 0.75 * len(answers)):
            return fitting
    given = Counter(tuple(answer) for place, answer in answers.items() if answer != targets[place])
    swapped = given & Counter(tuple(targets[place]) for place in answers if targets[place])
    # Among a few possible answers, wrong ones fall on the others' targets by chance.
    is_varied = len({tuple(target) for target in targets}) >= 2 * _FEWEST
    if is_varied and len(swapped) >= _FEWEST and swapped.total() >= 0.85 * len(answers):
        return [pairs[place][0] for place, answer in answers.items() if tuple(answer) in swapped]
    return []
