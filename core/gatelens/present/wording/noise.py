"""The words for noise: the test, the spread, and why a run is no repeat."""

from gatelens.analysis.findings import Wording
from gatelens.phrases import Phrase, Remedy

_NAME_IT = "name it with {repeat_flag} to count it"
_NO_SAMPLE = "differ, so no number of samples would single out the model"
NOT_DRIFT = (
    "No earlier runs show how far the rate drifts by itself. The finding holds unless runs with "
    "nothing changed usually drift by more than {drift:size}."
)
_BAND = "The {runs} runs up to the baseline predict {low:percent} to {high:percent} failing, and "


def _of_each(template: str) -> Wording:
    """Word a reason whose subject is `it`, or `each` where several runs share the reason."""

    def words(repeat_flag: Remedy, several: bool = False, other: str = "") -> str:
        it = "each" if several else "it"
        return Phrase(template, it=it, repeat_flag=repeat_flag, other=other)

    return words


WORDS: dict[str, Wording] = {
    # The headline.
    "spread_unmeasured": "How far {run} moves on its own has not been measured.",
    "spread_alone": "With nothing changed, {runs:#run} span {spread:size}.",
    "nothing_to_test": "Every pair has an inconclusive trial, so there is nothing to test.",
    "test_unreadable": "The judges differ, so no test can be read until one judge has scored both "
    "runs.",
    "too_small": "Too small to decide: with {cases:#case} left, no gap can show.",
    "no_gap_left": "Once the runs are measured alike no pair differs, so nothing is left to test.",
    "within_noise": "The remaining gap of {gap:size} cannot be told from noise.",
    "beyond_noise": "The remaining gap of {gap:size} is more than noise.",
    "beyond_noise_in_tags": "The change in {tags:and} is more than noise, though over all cases "
    "the remaining gap of {gap:size} cannot be told from it.",
    # The evidence.
    "test_rejects": "{p:p} on {cases:#paired case}, below {level:g}",
    "test_holds": "{p:p} on {cases:#paired case}, not below {level:g}",
    "rival_prompt": f"the prompts {_NO_SAMPLE}",
    "rival_decoding": f"the sampling settings {_NO_SAMPLE}",
    "rival_unresolved": "nothing shows that one judge scored both runs; re-judge them to be sure",
    "no_spread": "not measured, so a shift of a whole run would pass for a change",
    "within_spread": "{spread:size}; the remaining gap is within it",
    "beyond_spread": "{spread:size}; the remaining gap is beyond it",
    "needs_cases": "it takes at least {fewest} cases; more attempts or repeats will not do",
    "smallest_gap": "{gap:size} could have been told from noise",
    "design": "to tell a gap of {gap:size} from noise would take about {cases:#case}, or at best "
    "{repeats:#repeat} of each run",
    # Drift.
    "inside_band": _BAND + "the candidate is within that.",
    "outside_band": _BAND + "the candidate is beyond that.",
    "drift_assumed": "With so few, that holds if runs drift by at most {drift:size}.",
    "holds_unless_drift": NOT_DRIFT,
    # What the plotted rates are.
    "rates_of_all": "Failure rates without inconclusive trials, each under its own judge.",
    "rates_of_subset": "Failure rates without inconclusive trials, on the {cases:#case} that all "
    "ran, each under its own judge.",
    "rates_are_paired": "A run is set against the candidate where neither is inconclusive.",
    "baseline_judged_apart": "The baseline had another judge, so its {rate:percent} does not "
    "compare.",
    # Why a run is left out.
    "is_baseline": "it is the baseline",
    "uneven_subset": _of_each("{it} ran a subset that is not the same in every repeat"),
    "lone_subset": _of_each("{it} ran a subset that no other repeat ran; " + _NAME_IT),
    "other_model": _of_each("{it} ran another model"),
    "other_judge": _of_each("{it} was scored by another judge"),
    "other_sampling": "the sampling differs ({change})",
    "other_cases": _of_each("{it} has none of the candidate's cases"),
    "other_harness": "the harness was set up differently ({key:.60})",
    "faulty": _of_each("{it} has a fault in many trials"),
    "other_prompts": "the prompts differ",
    "from_cache": "{trials:#reply/replies} came from a cache",
    "from_parent": "{trials:#reply/replies} came from a parent run",
    "carried_into": _of_each("{it} had most trials carried over into {other}"),
    "identical_to": _of_each("{it} has replies identical to those of {other}, as if from a cache"),
    "few_conclusive": _of_each("{it} has too many inconclusive trials"),
    "differs_from_candidate": _of_each(
        "{it} differs from the candidate beyond chance; " + _NAME_IT
    ),
    "maybe_earlier": _of_each("{it} may be from before the change; " + _NAME_IT),
}
