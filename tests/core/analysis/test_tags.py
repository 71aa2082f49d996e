"""A change in one tag, which the figure for the whole run hides or dilutes."""

import shlex

from gatelens.analysis.explain import explain
from gatelens.analysis.noise_overview import noise_overview
from gatelens.store import lines
from tests.builders import add_run, codes, row, said, write_run

ROSE = ["f" * 10 + "p" * 40, "f" * 31 + "p" * 19]
CHURNED = ["f" * 25 + "p" * 25, "p" * 27 + "f" * 23]
STEADY = ["f" * 10 + "p" * 40] * 2


def sides(**tags):
    """Each tag's letters in the baseline, and then in the candidate."""
    return [
        [
            row(f"{tag}-{number}", 1, letter, salt=str(side), tags=[tag])
            for tag, letters in tags.items()
            for number, letter in enumerate(letters[side])
        ]
        for side in (0, 1)
    ]


def runs(store, **tags):
    old, new = sides(**tags)
    return add_run(store, "old", old), add_run(store, "new", new)


def test_a_tag_that_the_whole_hides_leads_the_account(store):
    old, new = runs(store, leak=ROSE, a=CHURNED, b=CHURNED, c=CHURNED)
    found = explain(store, old, new)
    assert found.residual.cause == "noise"
    assert said(found.summary[0]).startswith("In the tag leak, failures rose from 20.0% to 62.0%")
    assert (found.tags[0].tag, found.tags[0].cause) == ("leak", "residual")
    step = found.next[0]
    assert (step.code, len(lines.trial_ids(store, new, step.only))) == ("read_tag", 21)
    assert "nothing_to_do" not in codes(found.next)
    assert noise_overview(store, old, new).headline.code == "beyond_noise_in_tags"


def test_a_tag_that_holds_the_whole_gap_leads_too(store):
    found = explain(store, *runs(store, leak=ROSE, a=STEADY, b=STEADY))
    assert (found.residual.cause, found.summary[0].params["tag"]) == ("served", "leak")


def test_tags_that_cancel_are_both_named(store):
    found = explain(store, *runs(store, leak=ROSE, other=ROSE[::-1]))
    assert codes(found.summary)[:3] == ["tag_moved", "tag_moved", "moved_overall"]


def test_no_tag_leads_where_all_moved_alike_or_none_did(store):
    assert "tag_moved" not in codes(explain(store, *runs(store, a=ROSE, b=ROSE, c=ROSE)).summary)
    quiet = explain(store, *runs(store, a=CHURNED, b=CHURNED[::-1]))
    assert codes(quiet.next) == ["read_changes"]


def test_explain_and_the_report_say_the_same_of_each_tag(cli, tmp_path):
    old, new = sides(**{"data leak": ROSE}, a=CHURNED, b=CHURNED, c=CHURNED)
    paths = write_run(tmp_path, "old", old), write_run(tmp_path, "new", new)
    for command in ("explain", "report"):
        text = cli(command, *paths).out
        assert "50 pairs, more than noise" in text and "50 pairs, could be chance" in text
        assert "no sign that the model changed" not in text
    command = cli("explain", *paths, "--json").json["next"][0].split("`")[1]
    assert len(cli(*shlex.split(command)[1:], "--json").json) == 50


def test_a_tag_that_moves_no_further_than_the_repeats_does_not_lead(store):
    old, new = runs(store, leak=ROSE, a=CHURNED)
    _, wild = sides(leak=["f" * 50] * 2, a=["f" * 50] * 2)
    for trial in wild:
        trial["messages"][-1]["content"] += " Again."
    found = explain(store, old, new, repeats=[add_run(store, "again", wild)])
    assert found.noise.spread > 0.42 and "tag_moved" not in codes(found.summary)
    assert {gap.cause for gap in found.tags} == {"noise"}


def test_a_tags_rates_say_when_they_leave_trials_out(store):
    cut = [ROSE[0], ROSE[1][:-2] + "tt"]
    found = explain(store, *runs(store, leak=cut, a=STEADY, b=STEADY))
    assert "from 20.8% to 64.6% without inconclusive trials" in said(found.summary[0])
