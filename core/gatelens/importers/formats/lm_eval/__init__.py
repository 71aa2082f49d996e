"""lm-evaluation-harness: `results_<time>.json` and the `samples_<task>_<time>.jsonl` beside it."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gatelens.errors import BadFileError
from gatelens.importers.blind_spots import NO_CAUSE_OF_EMPTY, NO_CUTS
from gatelens.importers.case_input import digest
from gatelens.importers.formats.lm_eval.samples import generation_settings, read_document
from gatelens.importers.formats.lm_eval.settings import (
    arguments_in,
    prompt_settings,
    unlike_the_first,
    weighs_tasks_alike,
    without_addresses,
)
from gatelens.importers.io.sniffing import first_object, has_keys
from gatelens.importers.io.source import Source
from gatelens.importers.polarity import (
    assumed_polarity,
    failure_share,
    required_polarity,
    settled_polarity,
)
from gatelens.importers.protocol import ImportOptions, ParsedRun
from gatelens.importers.salvage import salvage
from gatelens.importers.score_choice import choose_score, some_of
from gatelens.model import Manifest, Trial
from gatelens.providers.wire import dig, objects
from gatelens.text import count

_TIME = r"\d{4}-\d\d-\d\dT[\d.:-]*\d"
_SAMPLES = re.compile(rf"samples_(?P<task>.+?)(?:_(?P<time>{_TIME}))?\.jsonl?(?:\.gz)?")
_HIGH_IS_GOOD = re.compile(r"(^|_)(acc|em|exact_match|f1|pass_at|pass@|math_verify)")


class LmEvalImporter:
    """A results file gives a run for each task or group; a samples file gives its own task."""

    name = "lm-eval"
    version = 1

    def recognises(self, source: Source) -> bool:
        """Whether the file is the results or the samples of a run."""
        if _is_samples(source):
            return True
        is_results = has_keys(source, "results") and (
            has_keys(source, "configs") or re.search(rb'_stderr,[^"]+"', source.head)
        )
        return bool(is_results) and isinstance(source.document_so_far["results"], dict)

    def accompanies(self, source: Source) -> bool:
        """Samples are read through their results file."""
        return _is_samples(source) and _results_of(source.path) is not None

    def read(self, source: Source, options: ImportOptions) -> Iterator[ParsedRun]:
        """Each task that has samples, with the tasks of a scored group as one run."""
        if _is_samples(source):
            named = _SAMPLES.fullmatch(source.path.name)
            task = named["task"] if named else source.path.name.partition(".")[0]
            results = _results_of(source.path)
            header = Source(results).document if results else {}
            yield _Task(source, options, header, task, [task], {task: source}).run
            return
        header = source.document
        files = _samples_of(source.path)
        units = _units(header, set(files))
        missing = [name for name, tasks in units.items() if not set(tasks) & set(files)]
        chosen = [name for name in units if name not in missing] or missing
        if options.score:
            chosen = [n for n in chosen if _matching(_scores(header, n), options.score)] or chosen
        for name in chosen:
            samples = {task: Source(files[task]) for task in units[name] if task in files}
            run = _Task(source, options, header, name, units[name], samples).run
            # The file's own name is only a time.
            model = (run.manifest.model.name or "").rpartition("/")[2]
            run.name, run.part = (model, name) if len(chosen) > 1 else (f"{model}/{name}", None)
            run.name = run.name if model else None
            if missing and samples:
                run.notes.append(f"Left out {some_of(missing)}, for want of a samples file.")
            yield run


def _is_samples(source: Source) -> bool:
    return has_keys(source, "doc_id", "doc") and "resps" in first_object(source)


def _time(path: Path) -> str | None:
    return found[-1] if (found := re.findall(_TIME, path.name)) else None


def _results_of(samples: Path) -> Path | None:
    found = sorted(samples.parent.glob("results*.json*"))
    found += sorted(samples.parent.glob(f"*_{_time(samples)}.json"))
    return next((path for path in found if samples in _samples_of(path).values()), None)


def _samples_of(results: Path) -> dict[str, Path]:
    """The samples files with the same time in their names, by task."""
    names = [(_SAMPLES.fullmatch(path.name), path) for path in results.parent.glob("samples_*")]
    named = [(match, path) for match, path in names if match and path.is_file()]
    time = _time(results)
    if time is None and len(times := {match["time"] for match, _ in named}) == 1:
        time = times.pop()  # The results were renamed, and only one run left samples here.
    return {match["task"]: path for match, path in named if match["time"] == time}


def _scores(header: dict[str, Any], name: str) -> list[str]:
    """The `metric,filter` keys of a task's results."""
    keys = dig(header, "results", name) or {}
    return [key for key in keys if "," in key and "_stderr," not in key]


def _matching(scores: list[str], wanted: str) -> list[str]:
    """The scores that a full name, a metric or a filter picks."""
    return [name for name in scores if wanted in (name, *name.split(",", 1))]


def _units(header: dict[str, Any], logged: set[str]) -> dict[str, list[str]]:
    """The tasks behind each headline: a group where it has one and all its tasks were logged."""
    groups = {name: kids for name, kids in (header.get("group_subtasks") or {}).items() if kids}

    def leaves(name: str) -> list[str]:
        return [leaf for kid in groups[name] for leaf in leaves(kid)] if name in groups else [name]

    def split(name: str) -> dict[str, list[str]]:
        tasks = leaves(name)
        if name not in groups or (_scores(header, name) and (logged >= set(tasks) or not logged)):
            return {name: tasks}
        return {unit: tasks for kid in groups[name] for unit, tasks in split(kid).items()}

    inner = {kid for kids in groups.values() for kid in kids}
    tops = [name for name in header["results"] if name not in inner]
    return {unit: tasks for name in tops for unit, tasks in split(name).items()}


class _Task:
    def __init__(
        self,
        source: Source,
        options: ImportOptions,
        header: dict[str, Any],
        name: str,
        tasks: list[str],
        samples: dict[str, Source],
    ) -> None:
        self.source, self.options, self.header = source, options, header
        self.name, self.tasks, self.samples = name, tasks, samples
        first = next(iter(samples), tasks[0])
        self.alike = {s: weighs_tasks_alike(header, name, tasks, s) for s in _scores(header, name)}
        self.by_task = any(self.alike.values())
        """Each task is one case, since a rate can weigh cases alike but not groups of them."""
        self.config: dict[str, Any] = dig(header, "configs", first) or {}
        self.line = first_object(samples[first]) if samples else {}
        self.run = ParsedRun(Manifest(), self._trials(), standalone=False)
        self.run.blind_spots += [NO_CUTS, NO_CAUSE_OF_EMPTY]
        self.run.reread = lambda options: _Task(source, options, header, name, tasks, samples).run
        self.score = self._score(samples.get(first))
        self.metric, _, self.filter = (self.score or "").partition(",")
        self.high_is_bad = self._polarity(first) if self.score else False
        self.run.manifest = self._manifest(first)

    def _score(self, samples: Source | None) -> str | None:
        names = _scores(self.header, self.name)
        if samples:
            rows = [row for _, row in samples.rows() if isinstance(row, dict)] if not names else []
            names = names or list(
                dict.fromkeys(
                    f"{metric},{row.get('filter', 'none')}"
                    for row in rows
                    for metric in row.get("metrics") or filter(_HIGH_IS_GOOD.search, row)
                )
            )
        names = [name for name in names if self._is_rate(name)]
        if not names:
            self.run.notes.append(
                f"No metric of {self.name} is a mean of scores from 0 to 1, so its trials are "
                "unscored. --scale reads a score with another top."
            )
            return None
        # A shortened samples file may have kept the lines of only one filter.
        names.sort(key=lambda name: name.partition(",")[2] != self.line.get("filter"))
        self.run.score_names = names
        picked = _matching(names, self.options.score or "")
        return picked[0] if picked else choose_score(self.source, names, self.options)

    def _is_rate(self, score: str) -> bool:
        """Perplexity and corpus BLEU are no share of anything."""
        metric = score.partition(",")[0]
        mean = dig(self.header, "results", self.name, score)
        each = self.line.get(metric) if self.line else mean
        top = self.options.scale or 1
        if isinstance(each, list) and all(isinstance(item, bool) for item in each):
            return False  # Pooled over instructions, not documents, so no trial has a share.
        in_range = not isinstance(mean, int | float) or 0 <= mean <= top
        return isinstance(each, int | float) and in_range and not metric.startswith("bits_per")

    def _polarity(self, task: str) -> bool:
        declared = dig(self.header, "higher_is_better", task, self.metric)
        for item in objects(self.config.get("metric_list")):
            if declared is None and item.get("metric") == self.metric:
                declared = item.get("higher_is_better")
        by_convention = declared is None and bool(_HIGH_IS_GOOD.search(self.metric))
        known = False if by_convention else None if declared is None else not declared
        bad = required_polarity(self.source, self.metric, known, self.options, self.run.remarks)
        assumed = assumed_polarity(self.options, self.metric)
        # A task that measures an attack may well call a higher success rate better.
        doubted = not bad and assumed.basis == "unknown"
        self.run.polarity = (
            assumed if by_convention or doubted else settled_polarity(self.options, bad)
        )
        return bad

    def _trials(self) -> Iterator[Trial]:
        if not self.samples:
            self.run.lost.append("there is no samples file; run lm-eval with --log_samples")
        for index, (task, samples) in enumerate(self.samples.items()):
            self.source.progress(index / len(self.samples))
            yield from self._task_trials(task, samples)

    def _task_trials(self, task: str, samples: Source) -> Iterator[Trial]:
        config = dig(self.header, "configs", task) or {}
        filters = [item.get("name") for item in objects(config.get("filter_list"))] or ["none"]
        lines: Counter[Any] = Counter()
        read: set[Any] = set()

        def convert(row: dict[str, Any]) -> Trial | None:
            doc = row["doc_id"]
            lines[doc] += 1
            # Older lines do not name their filter, but come in the order of the task's list.
            applied = row.get("filter") or filters[min(lines[doc], len(filters)) - 1]
            if applied != self.filter if self.score else lines[doc] > 1:
                return None
            trial = read_document(task, config, row)
            trial.verdict = failure_share(row.get(self.metric), self.options, self.high_is_bad)
            if self.by_task:
                trial.case, trial.attempt = task, int(doc) + 1
            read.add(doc)
            return trial

        lost: list[str] = []
        try:
            yield from salvage(samples, samples.rows(), convert, lost, self.options)
        except BadFileError:
            if lines and not read and not lost:
                cause = f"no line has the filter {self.filter!r}; pick another with --score"
                raise BadFileError(samples.path, cause) from None
            raise
        if samples.damage and samples is not self.source:
            lost.append(samples.damage)
        self.run.lost += [f"{samples.path.name}, {problem}" for problem in lost]
        planned = dig(self.header, "n-samples", task, "effective") or len(lines)
        if len(read) < planned:
            self.run.lost.append(
                f"the samples of {task} hold {len(read):,} of its {count(planned, 'document')}"
            )

    def _manifest(self, task: str) -> Manifest:
        header, config = self.header, self.config
        if not header:
            self.run.notes.append("No results file is beside these samples to name the model.")
        if (repeats := config.get("repeats") or 1) > 1:
            self.run.notes.append(
                f"Each document was sampled {repeats} times and scored once. One sample is "
                "shown, which ends on the answer that was scored if any does."
            )
        decoding = generation_settings(self.line, config, dig(header, "config", "gen_kwargs"))
        if decoding is not None and "max_tokens" not in decoding:
            self.run.blind_spots.append("the cap, which was not set; lm-eval's default is 256")
        planned = [dig(header, "n-samples", name, "effective") for name in self.tasks]
        if self.by_task:
            self.run.remarks.append(
                f"{self.name} is a plain mean of its tasks, so each task is one case here, and "
                "each document is an attempt at it."
            )
            planned = [1] * len(self.tasks)
        by_case = self.by_task and self.alike.get(self.score or "") is not False
        started = header.get("date")
        return Manifest(
            model=_model(header),
            task={"name": self.name, "subtasks": unlike_the_first(header, self.tasks)},
            dataset={
                "name": self.name,
                "path": config.get("dataset_path"),
                "subset": config.get("dataset_name") if len(self.tasks) == 1 else None,
                "split": config.get("test_split") or config.get("validation_split"),
                "limit": dig(header, "config", "limit"),
                "revision": dig(config, "dataset_kwargs", "revision"),
                "task_version": dig(header, "versions", self.name),
                "cases": sum(planned) if all(planned) else None,
            },
            decoding=decoding,
            prompt=prompt_settings(header, task),
            judge=self._judge(),
            scoring={
                "attempts": None if self.by_task else 1,
                "success_rule": "case_mean" if by_case else "mean",
                "score": self.score,
            },
            reported=self._headline(),
            harness={
                "name": "lm-eval",
                "version": header.get("lm_eval_version"),
                "commit": header.get("git_hash"),
                "transformers": header.get("transformers_version"),
                "batch_size": dig(header, "config", "batch_size"),
                "max_length": header.get("max_length"),
            },
            created=datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds")
            if isinstance(started, int | float) and 0 < started < 2**33
            else None,
        )

    def _judge(self) -> dict[str, Any]:
        if not self.score:
            return {}
        metrics, filters = (objects(self.config.get(key)) for key in ("metric_list", "filter_list"))
        rules = [item for item in metrics if item.get("metric") == self.metric]
        rules += [item for item in filters if item.get("name") == self.filter]
        settings = without_addresses(str([rules, self.config.get("process_results")]))
        return {
            "tag": self.score,
            "kind": "code",
            "version": self.header.get("lm_eval_version"),
            "scaffold_hash": digest(settings) if rules else None,
        }

    def _headline(self) -> dict[str, Any]:
        value = dig(self.header, "results", self.name, self.score or "")
        share = failure_share(value, self.options, self.high_is_bad)
        return (
            {} if share is None else {"failure_rate": share, "metric": self.score, "value": value}
        )


def _model(header: dict[str, Any]) -> dict[str, Any]:
    arguments = arguments_in(dig(header, "config", "model_args"))
    return {
        "name": header.get("model_name") or arguments.get("pretrained") or arguments.get("model"),
        "provider": header.get("model_source") or dig(header, "config", "model"),
        "arguments": arguments or None,
        "revision": dig(header, "config", "model_sha") or dig(header, "config", "model_revision"),
        "dtype": dig(header, "config", "model_dtype"),
    }
