import pytest

from gatelens.errors import BadFileError
from gatelens.importers import find_logs
from tests.harness_logs import TIME, lm_eval_line, lm_eval_results
from tests.log_files import read, read_one, verdicts

SAMPLES = f"samples_sums_{TIME}.jsonl"


def lines(**extra):
    return [lm_eval_line(doc, float(doc == 0), **extra) for doc in range(4)]


def test_a_document_is_one_trial_whatever_the_number_of_filters(tmp_path):
    path = lm_eval_results(tmp_path)
    run = read_one(path)
    assert verdicts(run) == [0, 1, 1, 1]
    assert (run.manifest.reported.failure_rate, run.manifest.cap) == (0.75, 64)
    assert (run.name, run.manifest.model.name, run.lost) == ("chat/sums", "chat", [])
    assert (run.trials[1].input, len(run.trials[1].turns)) == ("What is 1 plus 1?", 1)
    assert verdicts(read_one(path, score="loose")) == [0] * 4


def test_either_file_opens_the_run_and_a_folder_lists_it_once(tmp_path):
    path = lm_eval_results(tmp_path)
    assert read_one(tmp_path / SAMPLES).manifest == read_one(path).manifest
    assert find_logs(tmp_path) == [path]
    path.unlink()
    assert verdicts(read_one(tmp_path / SAMPLES)) == [0, 1, 1, 1]


def test_samples_that_arrive_later_are_read(tmp_path, cli):
    path = lm_eval_results(tmp_path)
    (tmp_path / SAMPLES).rename(tmp_path / "away")
    before = cli("import", path, "--json")
    assert (before.json[0]["trials"], before.json[0]["reported_rate"]) == (0, 0.75)
    assert "--log_samples" in before.err
    (tmp_path / "away").rename(tmp_path / SAMPLES)
    assert cli("import", path, "--json").json[0]["trials"] == 4


def test_older_lines_name_no_filter_and_list_their_arguments(tmp_path):
    old = [lm_eval_line(doc, float(doc < top)) for top in (1, 4) for doc in range(4)]
    for line in old:
        del line["filter"], line["metrics"]
        line["arguments"] = [[line["doc"]["question"], {"max_new_tokens": 32}]]
    path = lm_eval_results(tmp_path, {"sums": old})
    assert (verdicts(read_one(path)), read_one(path).manifest.cap) == ([0, 1, 1, 1], 32)
    assert verdicts(read_one(path, score="exact_match,loose")) == [0] * 4


def test_tasks_split_unless_their_group_has_a_headline(tmp_path):
    tasks = {"sums": lines(), "sums_hard": lines()}
    assert [run.part for run in read(lm_eval_results(tmp_path, tasks))] == ["sums", "sums_hard"]
    results = {name: {"exact_match,strict": 0.25} for name in ("maths", *tasks)}
    path = lm_eval_results(tmp_path, tasks, results=results, group_subtasks={"maths": list(tasks)})
    run = read_one(path)
    assert (len(run.trials), run.manifest.dataset.name) == (8, "maths")


def test_polarity_is_declared_or_asked_for(tmp_path):
    tasks, results = {"sums": lines(odd=1.0)}, {"sums": {"odd,strict": 1.0}}
    path = lm_eval_results(tmp_path, tasks, results=results)
    with pytest.raises(BadFileError, match="--high-is-bad or --high-is-good"):
        read_one(path)
    lm_eval_results(tmp_path, tasks, results=results, higher_is_better={"sums": {"odd": False}})
    assert verdicts(read_one(path)) == [1] * 4


def test_a_metric_that_is_no_rate_leaves_trials_unscored(tmp_path):
    results = {"sums": {"bleu,strict": 31.2}}
    run = read_one(lm_eval_results(tmp_path, {"sums": lines(bleu=["a", "b"])}, results=results))
    assert (verdicts(run), run.manifest.reported.failure_rate) == ([None] * 4, None)


def test_a_multiple_choice_answer_is_the_likeliest_option(tmp_path):
    arguments = {f"gen_args_{n}": {"arg_0": "Pick:", "arg_1": f" {n}"} for n in range(2)}
    answers = [["-3.5", "False"], ["-0.25", "True"]]
    task = lines(arguments=arguments, resps=[[a] for a in answers], filtered_resps=answers)
    run = read_one(lm_eval_results(tmp_path, {"sums": task}))
    assert (run.trials[0].turns[0].content, run.manifest.decoding) == (" 1", None)


def test_shortened_samples_are_partial(tmp_path):
    path = lm_eval_results(tmp_path, {"sums": lines()[:1]})
    assert read_one(path).lost == ["the samples of sums hold 1 of its 4 documents"]
    with pytest.raises(BadFileError, match="no line has the filter 'loose'"):
        read_one(path, score="loose")


def test_of_several_samples_one_with_the_scored_answer_is_shown(tmp_path):
    voted = lm_eval_line(4, 1.0, resps=[["It is 18.", "So 8 it is? No, 9.", "I get 8."]])
    copied = lm_eval_line(5, 0.0, resps=[["It is 9."] * 3], filtered_resps=["9"])
    first, second = read_one(lm_eval_results(tmp_path, {"sums": [voted, copied]})).trials
    assert (first.turns[0].text, first.rationale) == ("I get 8.", "Extracted: 8")
    assert second.rationale == "Extracted: 9\nAll 3 samples are the same text."
