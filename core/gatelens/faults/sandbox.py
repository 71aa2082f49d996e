"""Tools that could not run, because the environment behind them was down."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gatelens.faults.bits import Hits, Sign
from gatelens.faults.reading import calls_of, prompt_text
from gatelens.faults.records import Category, Finding, Kind, Runs, finding
from gatelens.model import Trial
from gatelens.providers.patterns import compiled

DEAD_SANDBOX = Kind(
    "dead-sandbox",
    Category.ERROR,
    "In {trials}, the tools returned a failure of their environment in place of results.",
    "Repair the sandbox or the service behind the tools, and run those trials again.",
    Sign.DEAD_SANDBOX | Sign.SANDBOX_DIED | Sign.TOOL_OUTAGE,
)

LONGEST_RESULT = 600
_FEWEST_CASES = 3
_PLACE = r"""(?i)sandbox|container|docker|\bpods?\b|\bvm\b|\bmcp\b|\bkernel\b|executor|\bruntime\b
    |(?:tool|exec\w*)[\ _-](?:server|environment|backend|service)"""
_IS_DOWN = r"""(?i)not\ (?:running|available|reachable|responding|ready|started|connected)|is\ down
    |no\ longer|unavailable|unreachable|\bdied\b|\bdead\b|crashed|terminated|evicted|expired
    |(?:has|was|been)\ (?:exited|stopped|killed|removed|deleted|shut\ down)|no\ such\ container
    |(?:cannot|could\ not|couldn't|unable\ to|failed\ to)\ (?:connect|start|reach|create|attach)
    |connection\ .{0,40}(?:refused|closed|lost|reset)|lost\ connection|disconnected|exec\ failed
    |(?:sandbox|container|pod)s?\ (?:\S+\ )?(?:was\ )?not\ found"""
_OUTAGE = r"""(?i)connection\ ?(?:error|refused|reset|closed|aborted)|econnre|broken\ pipe
    |service\ (?:is\ )?(?:temporarily\ )?unavailable|bad\ gateway|internal\ server\ error
    |no\ space\ left|name\ resolution|max\ retries|invalid\ api\ key|quota\ exceeded"""
_IS_ERROR = r"""(?i)error|exception|fail|unable|cannot|could\ not|denied|refused|unavailable
    |timed\ out|not\ (?:found|running)|no\ such|invalid|expired|^\W*$
    |\bno\ \w+\ (?:is\ )?running|\bkilled\b|\bclosed\b|\blost\b|no\ route|not\ initiali"""
_MODELS_MISTAKE = r"""(?i)argument|parameter|validation|syntax|pars(?:e|ing)|json|schema|usage:
    |unknown\ (?:tool|function|option)|required|no\ such\ file|no\ \w+\ found
    |(?:name|type|value)error"""
_HINTS = (
    *("sandbox", "container", "docker", "pod", "vm", "mcp", "kernel", "exec", "runtime", "tool"),
    *("conn", "pipe", "serv", "gateway", "no space", "resolution", "retries", "api key", "quota"),
)
_NUMBERS = re.compile(r"\b\w*\d\w*")


@lru_cache(maxsize=1024)
def _without_numbers(opening: str) -> str:
    return _NUMBERS.sub("#", opening)[:80]


def error_key(text: str) -> str:
    """Reduce an error to what stays the same from one occurrence to the next."""
    return _without_numbers(text.strip()[:160])


def find_dead_sandbox(trial: Trial, last_result: str, hits: Hits) -> None:
    """Look at the tool results of a trial whose last result is at most `LONGEST_RESULT` long."""
    if not any(map(last_result.lower().__contains__, _HINTS)):
        return
    place = _failed_place(last_result)
    if not place and not compiled(_OUTAGE).search(last_result):
        return
    results = _results(trial)
    if place and not _is_subject(trial, place):
        always = all(map(_failed_place, results))
        hits[Sign.DEAD_SANDBOX if always else Sign.SANDBOX_DIED] = last_result
    elif not place and len(set(map(error_key, results))) == 1:
        hits[Sign.TOOL_OUTAGE] = last_result


def tools_fail_in_one_run(runs: Runs) -> Iterator[Finding]:
    """Find trials whose every tool result is one error, in any words, that the other run lacks."""
    for side, pairs in runs.each_way():
        groups: dict[str, list[Trial]] = defaultdict(list)
        for own, other in pairs:
            results = _results(own)
            if not results or len(results[-1]) > LONGEST_RESULT:
                continue
            if _results(other)[:1] in ([], results[:1]) or _first_call(own) != _first_call(other):
                continue  # Only the same tool with another result points away from the model.
            if len(keys := set(map(error_key, results))) == 1:
                groups[keys.pop()].append(own)
        for key, trials in groups.items():
            cases = {trial.case for trial in trials}
            result = _results(trials[0])[0]
            is_error = compiled(_IS_ERROR).search(key) or compiled(_IS_DOWN).search(result)
            if len(cases) < _FEWEST_CASES or not is_error:
                continue
            elsewhere = sum(key in map(error_key, _results(other)) for _, other in pairs)
            is_new = elsewhere * 4 < len(trials) and not blames_the_call(key)
            if is_new and not _asked_otherwise(trials, pairs):
                yield finding(DEAD_SANDBOX, side, trials, result)


def _asked_otherwise(trials: list[Trial], pairs: Sequence[tuple[Trial, Trial]]) -> bool:
    """Whether all these trials gave other arguments than their partners, as the rest seldom do."""
    chosen = set(map(id, trials))
    alike: dict[bool, list[bool]] = {True: [], False: []}
    for own, other in pairs:
        calls = [next(filter(None, map(calls_of, t.messages)), None) for t in (own, other)]
        if all(calls):
            alike[id(own) in chosen].append(calls[0] == calls[1])
    return not any(alike[True]) and sum(alike[False]) >= max(_FEWEST_CASES, 0.8 * len(alike[False]))


def blames_the_call(result: str) -> bool:
    """Whether a tool's result says that the model called it wrongly."""
    return bool(compiled(_MODELS_MISTAKE).search(result))


def _first_call(trial: Trial) -> str | None:
    """The name of the first tool called. A sampled model seldom repeats its arguments exactly."""
    return next((m.tool_calls[0].function.name for m in trial.messages if m.tool_calls), None)


def _results(trial: Trial) -> list[str]:
    return [message.content for message in trial.messages if message.role == "tool"]


def _failed_place(result: str) -> str | None:
    """The word for the environment, where a result's first or last line says that it is down."""
    lines = result.strip().splitlines() if len(result) <= LONGEST_RESULT else []
    if not lines or (len(lines) > 3 and not lines[0].startswith("Traceback")):
        return None
    for line in (lines[0], lines[-1]):
        if (place := compiled(_PLACE).search(line)) and compiled(_IS_DOWN).search(line):
            return place[0].lower()
    return None


def _is_subject(trial: Trial, place: str) -> bool:
    """Whether the agent's task is about such a thing, as when it runs `docker ps` or reads logs."""
    calls = [call.function for message in trial.messages for call in message.tool_calls or ()]
    called = " ".join(f"{call.name} {call.arguments}" for call in calls).lower()
    if place == "sandbox":  # Prompts, paths and tools often name the sandbox that they run in.
        return "sandbox" in trial.asked.lower() and "sandbox" in called
    names = (place, "docker", "kubectl", "podman")
    return any(name in called for name in names) or place in prompt_text(trial).lower()
