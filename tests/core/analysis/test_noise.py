import pytest

from gatelens.analysis.explain import explain
from gatelens.analysis.noise import noise, unstable_cases
from tests.builders import add_run, rows, said


def failing(cases):
    return "f " * cases + "p " * (40 - cases)


def test_a_gap_within_the_spread_of_repeats_is_noise_although_the_test_rejects(store):
    old, new = add_run(store, "old", failing(0)), add_run(store, "new", failing(8))
    assert explain(store, old, new).residual.cause == "served"
    found = explain(store, old, new, repeats=[add_run(store, "again", failing(16))])
    assert (found.residual.cause, found.noise.spread) == ("noise", pytest.approx(0.2))
    assert found.residual.p < 0.05


def test_repeats_are_found_by_their_settings(store):
    old, new = add_run(store, "old", failing(2)), add_run(store, "new", failing(4))
    add_run(store, "again", failing(5))
    add_run(store, "hot", failing(5), decoding={"temperature": 1})
    add_run(store, "other", failing(5), model={"name": "other"})
    add_run(store, "reworded", rows(failing(5), system="Be brief."))
    found = noise(store, new, old)
    assert [point.run.name for point in found.repeats] == ["new", "again"]
    assert (found.baseline.rate, found.left_out) == (0.05, [])


def test_a_run_from_before_the_change_does_not_hide_it(store):
    old, new = add_run(store, "old", failing(0)), add_run(store, "new", failing(12))
    add_run(store, "yesterday", failing(0))
    found = explain(store, old, new)
    assert found.residual.cause == "served"
    assert "--repeat" in said(found.warnings[0])


def test_a_run_from_another_month_is_no_repeat(store):
    new = add_run(store, "new", failing(4), created="2026-06-01T00:00:00Z")
    add_run(store, "spring", failing(5), created="2026-03-01")
    assert noise(store, new).repeats == []


@pytest.mark.parametrize(
    ("trials", "why"),
    [(rows(failing(9), cached=True), "cache"), (rows(failing(4), salt="new"), "identical")],
)
def test_cached_replies_are_left_out_of_the_band(store, trials, why):
    new = add_run(store, "new", failing(4))
    found = noise(store, new, repeats=[add_run(store, "again", trials)])
    assert found.spread is None
    assert why in said(found.left_out[0][1])


def test_a_subset_counts_only_if_it_is_the_same_in_every_repeat(store):
    new = add_run(store, "new", failing(4))
    first, second = add_run(store, "a", "f f p p"), add_run(store, "b", "f f f p")
    found = noise(store, new, repeats=[first, second])
    assert (found.subset, [point.rate for point in found.repeats]) == (4, [1, 0.5, 0.75])
    found = noise(store, new, repeats=[first, add_run(store, "c", "f f p")])
    assert (found.spread, len(found.left_out)) == (None, 2)


def test_unstable_cases_open_their_trials(store):
    new, again = add_run(store, "new", "pp ff pp"), add_run(store, "again", "pf ff pp")
    total, [case] = unstable_cases(store, noise(store, new, repeats=[again]))
    assert (total, case.case, case.failed, case.tried) == (1, "c0", 1, 4)
    assert case.trials == {run.id: list(run.trial_ids[:2]) for run in (new, again)}


def test_a_design_that_is_too_small_says_how_many_cases_would_do(store):
    found = explain(store, add_run(store, "old", "ppp " * 3), add_run(store, "new", "fff " * 3))
    assert (found.residual.cause, found.residual.smallest_gap) == ("noise", None)
    assert "too small" in said(*found.summary)
    assert (found.next[-1].code, found.next[-1].params) == ("add_cases", {"fewest": 6})


def test_a_smoke_test_in_the_store_does_not_turn_a_change_into_noise(store):
    old, new = add_run(store, "old", failing(0)), add_run(store, "new", failing(20))
    smoke = add_run(store, "smoke", "p p")
    found = explain(store, old, new)
    assert found.residual.cause == "served"
    assert [run for run, _ in found.noise.left_out] == [smoke]


@pytest.mark.parametrize("name", ["nightly-1-again", "nightly-10"])
def test_no_run_counts_because_of_its_name(store, name):
    old, new = add_run(store, "old", failing(0)), add_run(store, "nightly-1", failing(20))
    add_run(store, name, failing(0))
    assert explain(store, old, new).residual.cause == "served"


def test_runs_left_out_for_one_reason_share_a_warning(store):
    old, new = add_run(store, "old", failing(0)), add_run(store, "new", failing(20))
    add_run(store, "monday", failing(1))
    add_run(store, "tuesday", failing(2))
    [warning] = [f for f in explain(store, old, new).warnings if f.code == "repeat"]
    assert "leave out monday and tuesday: each differs from the candidate" in said(warning)


def test_a_repeat_that_lost_its_hard_trials_does_not_widen_the_spread(store):
    old, new = add_run(store, "old", failing(0)), add_run(store, "new", failing(12))
    found = explain(store, old, new, repeats=[add_run(store, "again", "t " * 12 + "p " * 28)])
    assert (found.residual.cause, found.noise.spread) == ("served", 0)


def test_the_survivors_of_an_outage_are_no_repeat(store):
    new = add_run(store, "new", failing(4))
    found = noise(store, new, repeats=[add_run(store, "again", "p p " + "e " * 38)])
    assert (found.spread, found.left_out[0][1].code) == (None, "few_conclusive")


@pytest.mark.parametrize(("created", "counts"), [(None, False), ("2026-06-03T01:00", True)])
def test_a_run_nearer_to_the_baselines_rate_counts_only_by_its_date(store, created, counts):
    old = add_run(store, "old", failing(0), created="2026-06-01")
    new = add_run(store, "new", failing(7), created="2026-06-03")
    add_run(store, "other", failing(3), created=created)
    assert bool(noise(store, new, old).repeats) is counts


def test_found_repeats_that_decide_the_cause_are_named(store):
    old, new = add_run(store, "old", failing(0)), add_run(store, "new", failing(7))
    again = add_run(store, "again", "p " * 4 + "f " * 14 + "p " * 22)
    assert "noise only because of again" in said(explain(store, old, new).warnings[0])
    assert explain(store, old, new, repeats=[again]).warnings == []
