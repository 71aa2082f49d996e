"""What a screen names, explains and leaves whole."""

from gatelens_tui.app import Gatelens
from gatelens_tui.cli import app as commands
from tests.builders import add_run, row, rows, write_run
from tests.tui.driving import using


async def test_a_trend_neither_names_nor_acts_on_the_open_pair(store, pair):
    async with using(store, *pair) as user:
        await user.press("T", "g")
        header = user.screen.splitlines()[0]
        assert "march" not in header and "gate:" not in header and "The gate" not in user.words
        await user.press("?")
        assert "march" not in user.screen.splitlines()[0]


async def test_every_incident_is_on_the_demo_s_first_screen(store, tmp_path):
    async with using(store, demo=tmp_path) as user:
        assert "6 A release's suite" in user.words and "o incidents" not in user.words
        assert "Overnight" not in user.words
        await user.press("down")
        assert "▸ 2 The judge moved under its tag Overnight" in user.words


async def test_help_explains_a_list_s_columns_and_a_turn_s_facts(store, pair):
    async with using(store, *pair) as user:
        await user.press("3", "?")
        assert "finish chars recorded → now c0 1 1 50 20" in user.words
        assert "chars The length of the visible reply" in user.words
        await user.press("escape", "c", "enter", "?")
        assert "cap The most tokens" in user.words and "finish Why the turn ended" in user.words


async def test_names_stay_whole_and_a_shared_task_is_named_once(store):
    def run(folder, letter):
        trial = row("multi-turn-drift-020", 1, letter, salt=letter)
        return add_run(store, f"{folder}-release/returns-desk", [trial])

    async with using(store, run("last", "p"), run("next", "f")) as user:
        await user.press("enter")
        assert "returns-desk: last-release (0.0%) → next-release (100.0%)" in user.words
        assert "case baseline candidate what differs ▸ multi-turn-drift-020" in user.words


async def test_a_long_finish_reason_gets_a_short_word(store):
    trials = rows("p", input="x")
    trials[0]["case"] = "a-long-name-that-takes-the-room"
    trials[0]["messages"][-1]["finish_reason"] = "tool_calls"
    async with using(store, add_run(store, "only", trials)) as user:
        await user.press("3")
        assert " tool " in user.words and "tool_" not in user.words


def test_a_file_of_several_runs_opens_their_list(cli, tmp_path, monkeypatch):
    log, started = tmp_path / "answers.csv", []
    log.write_text("model,id,prompt,response,passed\na,1,Q,A,true\nb,1,Q,B,false\n")
    monkeypatch.setattr(commands, "_require_terminal", lambda otherwise: None)
    monkeypatch.setattr(Gatelens, "run", lambda app: started.append(app.opened))
    assert (cli("open", log).status, started) == (0, [None])
    assert "pick them in `gatelens open`" in cli("explain", log).err


async def test_the_list_starts_with_the_runs_of_the_file_that_was_opened(store):
    names = [f"answers/some-provider/some-long-family/chat-{version}" for version in (1, 2)]
    own = [add_run(store, name, "p f").id for name in names]
    add_run(store, "unrelated", "p p")
    async with using(store, among=own) as user:
        assert "The file's 2 of 3 runs" in user.words and "unrelated" not in user.words
        assert "…some-long-family/chat-1" in user.words
        await user.press("f")
        await user.fill()
        assert "unrelated" in user.words


def test_a_suite_s_report_has_a_short_title_and_its_step_before_its_table(cli, tmp_path):
    for folder, letters in (("old", "p " * 30), ("new", "f " * 30)):
        (tmp_path / folder).mkdir()
        for task in ("one", "two"):
            write_run(tmp_path / folder, f"{folder}-{task}", letters, task={"name": task})
    page = cli("report", tmp_path / "old", tmp_path / "new", "--format", "html").out
    assert "<title>old → new</title>" in page
    assert page.index('<li class="with-command">') < page.index("<table")
