"""The words of the headline, for a pair and for one run."""

from collections.abc import Mapping

from gatelens.analysis.findings import Wording
from gatelens.analysis.gathering import Gathering
from gatelens.analysis.rates import Rates
from gatelens.phrases import LogText, Phrase, quoted
from gatelens.text import count, listed, one_line, p_value, percent, points, size

SERVED = "the model, or the way it is served, changed under the same name"
_LIKE_SIZE = 0.03
"""Lines this close to the largest cannot be ranked against it."""
CAUSES = {
    "reporting": "how the rate was reported",
    "cases": "the change of cases",
    "accounting": "how errors and attempts were counted",
    "truncation": "trials that were cut off",
    "filter": "a provider's filter",
    "marked": "marked trials",
    "judge": "the judge",
    "unscored": "trials with no verdict",
}
_JUDGED_BY = {
    "judge": "the judge",
    "people": "the correction of verdicts",
    "both": "the judge with the correction of verdicts",
}
_PLURAL = {"truncation", "marked", "unscored"}
_RESIDUAL = {
    "none": "no {other}verdict changed",
    "agree_in_doubt": "no {other}verdict changed, which proves little while trials are suspect",
    "prompt": "{on}the prompt changed, so the runs measure different things",
    "decoding": "{on}the sampling settings changed ({sampling:commas})",
    "noise": "{gap} cannot be told from noise{power}",
    "drifts": "{gap} cannot be told from noise, but only because earlier runs in the store, with "
    "the same settings, varied as much",
    "scorer_moved": "{gap} cannot be put down to the model: identical transcripts changed their "
    "verdict the same way, so the scoring changed under the same record",
    "unresolved": "{gap} is more than noise, but the logs do not show that the judge "
    "stayed the same",
    "model": "{gap} is more than noise, and the model differs ({models})",
    "served": "{on}" + SERVED + ": the recorded judge, prompt and settings are the same",
    "harness": "{on}the runs measure different things, since the harness was set up "
    "differently{settings}",
    "suspects": "{gap} lies mostly in suspect trials, so it cannot be put down to the model",
    "server_suspected": "{gap} lies mostly in those trials",
    "harness_changes": "{gap} lies mostly in trials where the harness itself answered "
    "differently, so it cannot be put down to the model",
    "scorer_changes": "{gap} lies mostly in trials where the scorer says something new. Either "
    "the scoring changed or those replies have a new kind of defect, so it cannot yet be put down "
    "to the model",
    "reworded": "{gap} lies mostly in cases whose input changed under the same id, so it cannot be "
    "put down to the model",
    "unaccounted": "{gap} is more than noise, but no change in the replies accounts for it, so it "
    "cannot be put down to the model. The recorded judge, prompt and settings are the same. The "
    "scorer's code, something that the logs leave out and a subtle change in the model are not "
    "ruled out",
    "rerouted": "{gap} lies mostly in calls that another model or host served under the same name",
    "unconfirmed": "{gap} is more than noise, and the recorded judge, prompt and settings are the "
    "same. The replies show no clear change either, so the cause may be the model or something "
    "that the logs leave out, such as the scorer's code",
    "unread": "{gap} is more than noise, and the recorded judge, prompt and settings are the "
    "same. No replies were compared, so the cause may be the model or something that the logs "
    "leave out",
}


def _change(gap: float) -> str:
    if abs(gap) < 1e-9:
        return "the failure rate did not move"
    return f"failures {'rose' if gap > 0 else 'fell'} {size(gap)}"


def _tag_moved(tag: str, rose: bool, rates: str, p: float) -> str:
    return (
        f"In the tag {one_line(tag, 40)}, failures {'rose' if rose else 'fell'} {rates}, "
        f"which is more than noise ({p_value(p)})."
    )


def _new_failures_share(found: Gathering, rates: str | None, yet: bool) -> str:
    group = found.tag or found.tool
    assert group
    text = "all {cases:,}" if group.cases == found.cases else "{group.cases:,} of the {cases:,}"
    text += " cases that newly fail "
    if found.tag:
        text += "are in {group.name:.40}, which went {rates}"
    if found.tag and found.tool:
        text += ", and " + "all " * (found.tool.cases == found.cases) + "{tool.cases:,} "
    text += "now call {called}." if found.tool else "."
    called = found.tool and LogText(f"“{one_line(found.tool.name, 40)}”", "a certain tool")
    said = Phrase(text, cases=found.cases, group=group, tool=found.tool, rates=rates, called=called)
    return Phrase("Yet {said}" if yet else "{said:capital}", said=said)


def _flips_share(word: str | None, gained: bool, flips: int, of: int) -> str:
    return Phrase(
        "In {flips:,} of {of:#flipped trial}, the model's output {now} {what}.",
        flips=flips,
        of=of,
        now="now has" if gained else "no longer has",
        what=quoted(word[:40]) if word else "the expected answer",
    )


def _named(shares: Mapping[str, float], names: Mapping[str, str]) -> str:
    return listed([f"{names[cause]} ({points(share)})" for cause, share in shares.items()][:4])


def _of_like_size(shares: Mapping[str, float]) -> str:
    sizes = [abs(share) for share in shares.values()][:4]
    alike = sum(size >= sizes[0] - _LIKE_SIZE - 1e-9 for size in sizes)
    if alike == len(sizes):
        return ", which are of like size"
    return f"; the first {('two', 'three')[alike - 2]} are of like size" if alike > 1 else ""


def _not_comparable(why: str, causes: list[str]) -> str:
    because = f", because of {listed([CAUSES[cause] for cause in causes])}" if causes else ""
    return Phrase("The runs are not comparable: {why}{because}.", why=why, because=because)


def _judged_apart(moved: str, shares: Mapping[str, float], judged_by: str) -> str:
    names = CAUSES | {"judge": _JUDGED_BY[judged_by]}
    return Phrase(
        "{moved:capital}, but the runs are not comparable: different judges scored them. "
        "{only} re-judging under one judge can settle it.",
        moved=moved,
        only=f"Beyond {_named(shares, names)}, only" if shares else "Only",
    )


def _lead(
    gap: float,
    shares: Mapping[str, float],
    explained: float,
    residual: float,
    faulty: str | None,
    judged_by: str,
) -> str:
    """Name the causes that the ledger found. The line `faulty` has trials that were just named."""
    names = CAUSES | {"judge": _JUDGED_BY[judged_by]} | ({faulty: "those trials"} if faulty else {})
    parts = [*shares.values(), residual]
    cancel = abs(gap) < min(max(parts), -min(parts))
    if len(shares) > 1:
        total = f"The measurement explains {points(explained)}"
        opening = "Causes pull both ways" if cancel else total
        return f"{opening}: {_named(shares, names)}{_of_like_size(shares)}"
    [(cause, share)] = shares.items()
    if not residual:
        return f"All of it comes from {names[cause]}"
    verb = "explain" if cause in _PLURAL or cause == faulty else "explains"
    said = f"{names[cause]} {verb} {points(share)}"
    return f"Causes pull both ways: {said}" if cancel else said


def _split(
    gap: float | None,
    shares: Mapping[str, float],
    explained: float,
    residual: float | None,
    cause: str,
    smallest_gap: float | None,
    sampling: list[str],
    models: str,
    variant: str | None,
    settings: list[str],
    line_of_fault: str | None,
    judged_by: str,
) -> str:
    rest = f"the remaining {points(residual)}"
    power = "" if shares else f" (it would take {size(smallest_gap)} to show)"
    verdict = Phrase(
        _RESIDUAL[variant or cause],
        gap=rest if shares else "the gap",
        on=f"for {rest}, " if shares else "",
        power="; these runs are too small to show any gap" if smallest_gap is None else power,
        other="other " if shares else "",
        sampling=sampling[:2],
        models=models,
        settings=Phrase(": {said:semicolons}" if settings else "", said=settings[:2]),
    )
    if not shares:
        return Phrase("{verdict:capital}.", verdict=verdict)
    text = "{lead:capital}, and {rest}." if cause == "none" else "{lead:capital}. {rest:capital}."
    lead = _lead(gap or 0, shares, explained, residual or 0, line_of_fault, judged_by)
    return Phrase(text, lead=lead, rest=verdict)


def _no_trials(runs: list[str], settings: list[str]) -> str:
    text = "The gap cannot be split, since the trials of {runs:and} are not in the log. "
    text += (
        "These settings differ: {settings:commas}." if settings else "No recorded setting differs."
    )
    shown = [*settings[:4], f"and {len(settings) - 4} more"] if len(settings) > 4 else settings
    return Phrase(text, runs=runs, settings=shown)


def _no_rate(runs: list[str]) -> str:
    text = "there is no gap to explain: {runs:and} {verb} no failure rate"
    return Phrase(text, runs=runs, verb="has" if len(runs) == 1 else "have")


def _not_ruled_out(prompt: bool, sampling: bool) -> str:
    unseen = [name for name, blind in (("the prompt", prompt), ("sampling", sampling)) if blind]
    return f"The logs cannot rule out a change of {listed(unseen, 'or')}."


def _health(rates: Rates) -> str:
    trials = count(rates.run.trials, "trial")
    recorded = "No rate is recorded"
    if rates.recorded is not None:
        recorded = f"The recorded failure rate is {percent(rates.recorded)}"
    if rates.bounds is None:
        return f"{recorded}, but the log holds no trial to check it by."
    if rates.conclusive is None:
        return f"{recorded}, but every one of its trials is inconclusive."
    if not rates.inconclusive:
        differs = percent(rates.conclusive) != percent(rates.recorded)
        rows = f", but they give {percent(rates.conclusive)}" if differs else ""
        return f"{recorded}. Of its {trials}, none is inconclusive{rows}."
    verb = "is" if rates.inconclusive == 1 else "are"
    return (
        f"{recorded}, but {rates.inconclusive:,} of {trials} {verb} inconclusive. "
        f"The rest give {percent(rates.conclusive)}, and counting those either way gives "
        f"{percent(rates.bounds[0])} to {percent(rates.bounds[1])}."
    )


WORDS: dict[str, Wording] = {
    "searching": "Comparing the transcripts…",
    "not_yet_known": "its cause is not known yet",
    "no_rate": _no_rate,
    "change": _change,
    "moved": "{moved:capital}.",
    "moved_by_fault": "{moved:capital}, but {found}.",
    "moved_on_other_cases": "{moved:capital}, but the runs share only {shared:,} of {most:#case}.",
    "new_failures_share": _new_failures_share,
    "fault_marked": "{found:capital}. Those trials were marked.",
    "fault_of_serving": "That points to a fault in the server.",
    "moved_by_change": "{moved:capital}, and {change:clause}",
    "fault_in_both": lambda run, trials, at_least: (
        f"Both runs have this fault: it is in {'at least ' * at_least}{count(trials, 'trial')} of "
        f"{run} too."
    ),
    "models_differ": "The runs name different models: {models}.",
    "corrected": "A person corrected {trials:#verdict} of {run}: its failure rate is "
    "{old:percent} as logged and {new:percent} now.",
    "fault_too": "Also, {found}.",
    "behaviour_changed": "Yet the model's behaviour changed. {change}",
    "more_changes": "Part of the gap lies in {changes:#other change}, in other cases.",
    "also_changed": "{change}",
    "flips_share": _flips_share,
    "prompt_change": "{change:capital}.",
    "longer_under_one_cap": "The cap is the same, so the model's output grew longer.",
    "tag_moved": _tag_moved,
    "rates": "from {old:percent} to {new:percent}",
    "rates_of_kept": "from {old:percent} to {new:percent} without inconclusive trials",
    "moved_overall": "Over all cases, {moved}.",
    "not_comparable": _not_comparable,
    "no_trials_to_split": _no_trials,
    "judged_apart": _judged_apart,
    "split": _split,
    "models": "{old:.60} → {new:.60}",
    "many_set_aside": "The inconclusive trials may hide a real change.",
    "judge_changed": "The judge changed, so the two recorded rates are not comparable.",
    "judge_assumed": "That takes the judge to be the same, as you accept; the logs do not show it.",
    "judge_suspected": "Suspect the judge: it flipped {trials:,} of "
    "{identical:#identical transcript}.",
    "flips_gathered": "The verdicts that changed are {where}.",
    "prompt_changed_too": "The prompt changed too.",
    "cases_reworded": "Some cases were reworded.",
    "not_ruled_out": _not_ruled_out,
    "a_run_is_partial": "A run is partial.",
    "health": _health,
    "run_fault": "{found:capital}.",
}
