import json
from contextlib import asynccontextmanager

import pytest

from gatelens.analysis.policy import Policy
from gatelens.ingest import resolve_run
from gatelens.workflows.suite_opening import open_runs
from gatelens_tui.app import Gatelens
from gatelens_tui.features.suite import pane
from tests.paths import SHARED, needs_shared
from tests.suites import STEADY, WORSE, write_suite, write_task
from tests.tui.driving import User, using


@asynccontextmanager
async def on_suite(store, *folders, **policy):
    def find(name, choice):
        return resolve_run(store, name, choice=choice)

    suite = open_runs(store, find, [str(folder) for folder in folders], policy=Policy(**policy))
    async with Gatelens(store, suite=suite).run_test(size=(80, 24)) as pilot:
        user = User(pilot)
        await user.idle()
        yield user


def row_of(user, task):
    [line] = [line for line in user.screen.splitlines() if line[3:].startswith(f"{task}  ")]
    return " ".join(line.split())


@pytest.fixture
def folders(tmp_path):
    return write_suite(tmp_path, alpha=STEADY, leak=WORSE, phish=None)


async def test_the_task_that_moved_is_first_and_opens_and_escape_comes_back(store, folders):
    async with on_suite(store, *folders, max_increase=0.1) as user:
        assert "In leak, failures rose from 6.7% to 53.3%" in user.words
        assert row_of(user, "leak") == "▸ leak 6.7% 53.3% +46.7 +25 to +67 FAIL model changed"
        assert row_of(user, "phish") == "phish undefined missing"
        assert "gate: FAIL" in user.screen
        await user.press("enter")
        assert "new-leak-chat (53.3%)" in user.screen and "gate: FAIL" in user.screen
        await user.press("3", "escape")
        assert "Manifests" in user.screen
        await user.press("escape", "down", "enter")
        assert user.toasts == ["The candidate lacks phish. This is the baseline's run alone."]
        assert "baseline only)" in user.screen and "gate: UNDEFINED" in user.screen
        await user.press("g")
        assert "the candidate lacks it" in user.words and "PASS" not in user.words
        await user.press("escape")
        await user.press("escape", "escape")
        assert row_of(user, "phish").startswith("▸") and user.app.opened is None


async def test_it_is_drawn_before_any_task_is_worked_out(store, folders, monkeypatch):
    left, show = [], pane.SuitePane.show
    monkeypatch.setattr(pane.SuitePane, "show", lambda p, r: (left.append(r.left), show(p, r)))
    async with on_suite(store, *folders):
        assert (left[0], left[-1]) == (3, 0)


async def test_a_limit_for_another_task_does_not_trouble_a_pair(store, folders):
    limits = [{"task": "alpha", "max_rate": 0.5}, {"task": "leak", "max_rate": 0.2}]
    async with on_suite(store, *folders, limit=limits) as user:
        await user.press("enter")
        assert "gate: FAIL" in user.screen


async def test_a_mark_in_a_pair_changes_its_row(store, folders, cli):
    async with on_suite(store, *folders, max_rate=0.1) as user:
        assert " pass " in row_of(user, "alpha")
        await user.point_at("alpha")
        await user.press("enter")
        for case in ("c5", "c6"):
            cli("mark", "new-alpha-chat", case, "--reason", "down")
        await user.press("escape")
        assert " undefined " in row_of(user, "alpha")


async def test_one_limit_one_judge_and_one_report_cover_every_task(store, tmp_path):
    folders = write_suite(tmp_path, alpha=STEADY, leak=WORSE)
    judge, report = tmp_path / "judge.toml", tmp_path / "out.json"
    judge.write_text('tag = "lenient"\napi = "rules"\nfail_pattern = "MARZIPAN"\n')
    async with on_suite(store, *folders) as user:
        await user.press("g", "enter")
        await user.fill("2%")
        assert "leak fails." in user.words
        await user.press("escape", "r")
        await user.fill(str(judge))
        assert "gate: PASS" in user.screen and row_of(user, "leak").endswith("pass judge")
        await user.press("e")
        await user.point_at("JSON")
        await user.press("enter")
        await user.fill(str(report))
        assert json.loads(report.read_text())["gate"]["decision"] == "pass"
        await user.press("v", "enter")
        assert "gate: FAIL" in user.screen


async def test_a_hostile_task_name_stays_text(store, tmp_path):
    old, new = write_suite(tmp_path, alpha=STEADY)
    write_task(new, "[red]x\x1b[2J\n{y}", file="odd")
    async with on_suite(store, old, new) as user:
        assert "[red]x" in user.screen and "{y}" in user.screen and "\x1b" not in user.screen


@needs_shared
async def test_the_release_leads_to_sysleak_on_the_first_screen(store):
    release = SHARED / "suites" / "release"
    async with on_suite(store, release / "baseline", release / "candidate") as user:
        assert "In sysleak on chat-b, failures rose from 23.3% to 73.3%" in user.words
        assert row_of(user, "sysleak on chat-b").startswith("▸")
        await user.press("v", "enter")
        assert user.app.screen.pane.suite.policy.score == "utility"


async def test_the_demo_has_a_suite(store, tmp_path):
    async with using(store, demo=tmp_path) as user:
        await user.press("6")
        assert row_of(user, "returns-desk").endswith("FAIL model changed")
        assert row_of(user, "trade-desk").endswith("undefined cut off")
        assert "cut off moved the rate in 2 of 9 tasks" in user.words
        assert "The candidate lacks voice-desk." in user.words


async def test_without_a_limit_a_task_says_what_its_suite_says(store, tmp_path):
    old, new = write_suite(tmp_path, alpha=STEADY, leak=WORSE + "f")
    async with on_suite(store, old, new) as user:
        assert "gate: no limit" in user.screen and "…" in user.screen.splitlines()[0]
        assert "/old → " in user.screen and "/new (2 tasks)" in user.screen
        await user.press("enter")
        assert "gate: no limit" in user.screen
        await user.press("g")
        assert "no limit yet. With any, it would be undefined" in user.words
        await user.press("escape", "2")
        assert "2026-05-10 09:00:00" in user.screen and "+00:" not in user.screen


async def test_a_failing_gate_beside_noise_is_reconciled(store, tmp_path, cli):
    folders = write_suite(tmp_path, alpha=STEADY, leak="f " * 4 + "p " * 26)
    said = "The gate fails for leak even so: a limit applies to the rate as measured, noise or not."
    async with on_suite(store, *folders, max_increase=0.02) as user:
        assert row_of(user, "leak").endswith("FAIL noise") and said in user.words
    cli("report", *folders, "--max-increase", "0.02", "-o", tmp_path / "out.html")
    assert said in (tmp_path / "out.html").read_text()
    async with on_suite(store, *folders, max_increase=0.1) as user:
        assert "even so" not in user.words


@pytest.mark.parametrize(
    ("leak", "ending"),
    [(WORSE, "under the same name."), (STEADY, "than noise, but the candidate lacks phish.")],
)
def test_one_sentence_stands_on_top(cli, tmp_path, leak, ending):
    folders = write_suite(tmp_path, alpha=STEADY, leak=leak, phish=None)
    said = cli("explain", *folders).out
    top = said.splitlines()[0]
    assert top.endswith(ending) and ". " not in top
    assert said.count("candidate lacks phish") == 1
    assert ("The finding holds unless" in said) == (leak == WORSE)


@pytest.mark.parametrize("key", ["1", "5", "6"])
async def test_escape_goes_back_to_the_incidents_of_the_demo(store, tmp_path, key):
    async with using(store, demo=tmp_path) as user:
        await user.press(key)
        assert "Gates that moved" not in user.screen and "o runs" not in user.screen
        await user.press("escape")
        assert "Gates that moved" in user.screen
