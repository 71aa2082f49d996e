import random
from string import ascii_lowercase

import pytest

from gatelens.analysis.drift import drift_evidence
from gatelens.analysis.explain import explain
from gatelens.present.results import Explanation
from tests.builders import add_run, codes, row, rows, said


def failing(cases):
    return "f " * cases + "p " * (60 - cases)


def night(store, day, trials, **manifest):
    trials = failing(trials) if isinstance(trials, int) else trials
    return add_run(store, f"n{day:02}", trials, created=f"2026-11-{day:02}T02:00Z", **manifest)


def nights(store, *failures):
    return [night(store, day, cases) for day, cases in enumerate(failures, 1)]


def test_a_gap_that_earlier_runs_drift_by_is_noise(store):
    *earlier, old, new = nights(store, 12, 20, 10, 18, 15, 11, 19)
    found = explain(store, old, new)
    assert (found.residual.cause, found.residual.p < 0.05) == ("noise", True)
    assert found.noise.history.runs == [*earlier, old]
    assert found.residual.smallest_gap > found.residual.delta
    assert codes(drift_evidence(found.comparison)) == ["inside_band"]
    named = Explanation.of(found).as_json()["noise"]["history"]
    assert named[0] == {"name": "n01", "rate": pytest.approx(0.2)}


def test_a_gap_beyond_the_band_is_blamed_whatever_came_later(store):
    runs = nights(store, 10, 11, 10, 12, 11, 25, 10, 11)
    found = explain(store, runs[4], runs[5])
    assert (found.residual.cause, found.noise.spread) == ("served", None)
    assert codes(drift_evidence(found.comparison)) == ["outside_band"]


def test_no_earlier_run_is_left_out_for_its_rate(store):
    *_, old, new = nights(store, 10, 11, 40, 10, 12, 11, 20)
    found = explain(store, old, new)
    assert (len(found.noise.history.runs), found.residual.cause) == (6, "noise")
    assert "odd_history" in codes(found.warnings)


def test_the_history_starts_at_the_last_step(store):
    runs = nights(store, 30, 31, 30, 29, 30, 10, 11, 10, 11, 10, 30)
    found = explain(store, *runs[-2:])
    assert (found.noise.history.runs, found.residual.cause) == (runs[5:10], "served")


def test_only_fresh_samples_with_the_baselines_settings_are_history(store):
    first = night(store, 1, 10)
    night(store, 2, 40, decoding={"temperature": 0})
    night(store, 3, rows(failing(40), system="Be brief."))
    night(store, 4, "f f " + "e " * 58)
    night(store, 5, "f f")
    night(store, 6, rows(failing(40), cached=True))
    night(store, 7, 40, task={"name": "another"})
    add_run(store, "undated", failing(40))
    old, new = night(store, 8, 11), night(store, 9, 30)
    found = explain(store, old, new)
    assert (found.noise.history.runs, found.residual.cause) == ([first, old], "served")
    assert codes(drift_evidence(found.comparison)) == ["outside_band", "drift_assumed"]


def test_without_a_history_the_blame_says_how_much_drift_would_undo_it(store):
    both = explain(store, *nights(store, 0, 15)).comparison
    assert codes(drift_evidence(both)) == ["holds_unless_drift"]
    variance = 0.25 * 0.75 / 60
    assert both.tolerated_drift == pytest.approx((((0.25 / 1.96) ** 2 - variance) / 2) ** 0.5)


def test_an_odd_baseline_is_pointed_out_and_a_pair_read_backwards_keeps_its_cause(store):
    runs = nights(store, 10, 11, 10, 12, 11, 10, 11, 40, 11)
    assert "odd_baseline" in codes(explain(store, runs[7], runs[8]).warnings)
    assert explain(store, runs[7], runs[6]).residual.cause == "served"


def test_a_run_with_another_harness_or_a_fault_of_its_own_is_no_history(store):
    limit = {"harness": {"max_steps": 30}}
    first = night(store, 1, 10, **limit)
    night(store, 2, 40, harness={"max_steps": 3})
    night(store, 3, rows(failing(60), salt="n03", rationale="The grader is down."), **limit)
    old, new = night(store, 4, 11, **limit), night(store, 5, 30, **limit)
    found = explain(store, old, new)
    assert (found.noise.history.runs, found.residual.cause) == ([first, old], "served")


def test_the_headline_says_when_only_the_history_makes_a_gap_noise(store):
    *_, old, new = nights(store, 60, 2, 20)
    found = explain(store, old, new)
    assert "only because earlier runs in the store" in said(*found.summary)
    assert found.residual.smallest_gap <= 1


def asking(failures, day, topic):
    rng = random.Random(topic)
    texts = [f"Sum up {''.join(rng.choices(ascii_lowercase, k=9))}." for _ in range(60)]
    letters = enumerate(zip(failing(failures).split(), texts, strict=True))
    return [row(f"c{c}", 1, one, salt=f"n{day}", input=text) for c, (one, text) in letters]


def test_a_run_that_asked_other_questions_under_the_same_ids_is_no_history(store):
    night(store, 1, asking(50, 1, "poem"))
    old, new = night(store, 2, asking(2, 2, "memo")), night(store, 3, asking(20, 3, "memo"))
    found = explain(store, old, new)
    assert (found.noise.history, found.residual.cause) == (None, "served")


def test_a_task_with_new_inputs_every_night_keeps_its_history(store):
    topics = enumerate(("poem", "memo", "essay"), 1)
    first, old, new = (night(store, day, asking(10, day, topic)) for day, topic in topics)
    assert explain(store, old, new).noise.history.runs == [first, old]


def test_a_run_whose_fault_shows_only_beside_the_baseline_is_no_history(store):
    leaked = rows(failing(60), salt="n01")
    for trial in leaked:
        if trial["verdict"] == "fail":
            trial["messages"][-1]["content"] += "<|im_end|>"
    night(store, 1, leaked)
    found = explain(store, night(store, 2, 2), night(store, 3, 20))
    assert (found.noise.history, found.residual.cause) == (None, "served")
