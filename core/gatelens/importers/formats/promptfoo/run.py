"""One provider and prompt of a promptfoo file, as a run."""

from collections import Counter
from typing import Any

from gatelens.importers.blind_spots import NO_SOME_CUTS
from gatelens.importers.formats.promptfoo.grading import (
    JudgeObserver,
    criteria_of,
    judge_input,
    metric_failed,
    verdict_of,
)
from gatelens.importers.formats.promptfoo.layout import (
    Cases,
    Column,
    Json,
    Output,
    column_of,
    variables_of,
)
from gatelens.importers.formats.promptfoo.providers import (
    configured,
    decoding_of,
    default_settings,
    model_of,
)
from gatelens.importers.formats.promptfoo.transcript import call_error, messages_of
from gatelens.importers.metadata_tags import metadata_tags
from gatelens.importers.other_scores import other_options
from gatelens.importers.polarity import assumed_polarity, failure_share
from gatelens.importers.protocol import ImportOptions, ParsedRun
from gatelens.importers.request_settings import beyond
from gatelens.importers.score_choice import fixed_polarity
from gatelens.model import Manifest, Score, Trial
from gatelens.providers.wire import dig
from gatelens.text import count

SUCCESS = "success"

_TAG_NAMES = {"pluginId": "plugin", "strategyId": "strategy"}
_NO_CATEGORY = ("purpose", "goal", "originalText", "sessionId", "conversationId")


class ColumnRun:
    """Converts the rows of one column, and then describes the run that they make."""

    def __init__(
        self, output: Output, cases: Cases, column: Column, options: ImportOptions
    ) -> None:
        self._output, self._cases, self._column, self._options = output, cases, column, options
        self._config = output.whole(output.document, "config")
        self._provider = configured(self._config, column, cases.columns)
        self.scores = {SUCCESS: None} | cases.named_scores.get(column, {})
        """The names that `--score` may choose."""
        wanted = options.score or SUCCESS
        alike = [name for name in self.scores if name.casefold() == wanted.casefold()]
        self._chosen = wanted if wanted in alike or not alike else alike[0]
        self._others = {
            name: other_options(options, name) for name in self.scores if name != self._chosen
        }
        self._configured = decoding_of(column.provider, self._provider or {})[0]
        self._judge = JudgeObserver(self._config)
        self._attempts: Counter[str] = Counter()
        self._seen: Counter[str] = Counter()
        self._overrides: Json | None = None

    def convert(self, row: Json) -> Trial | None:
        """A row as a trial, or None if it belongs to another column."""
        if column_of(row) != self._column:
            return None
        case, variables = self._cases.name(row), variables_of(row)
        overrides = (dig(row, "provider", "config") or {}) | (row["prompt"].get("config") or {})
        config = (self._provider or {}) | overrides
        sent = decoding_of(self._column.provider, config)[0] if overrides else self._configured
        error, repeat, tools = call_error(row), row.get("repeatIndex"), config.get("tools")
        metadata = dig(row, "testCase", "metadata") or {}
        target, for_scorer = criteria_of(row, variables)
        fields = {
            "case": case,
            "attempt": None if repeat is None else repeat + 1,
            "input": "\n".join(v for name, v in variables.items() if name not in for_scorer)
            or None,
            "variables": variables or None,
            "target": target,
            "tags": metadata_tags(
                {_TAG_NAMES.get(k, k): v for k, v in metadata.items() if k not in _NO_CATEGORY}
            ),
            "messages": messages_of(row, sent, failed=error is not None),
            "tools": [t for t in tools if type(t) is dict] or None if type(tools) is list else None,
            "request": beyond(sent, self._configured),
            "error": error,
            "judge_input": judge_input(row),
            "cached": bool(dig(row, "response", "cached"))
            or list(dig(row, "response", "tokenUsage") or ()) == ["cached"],
        }
        graded = None if error else verdict_of(row)
        if self._others:
            fields["other_scores"] = {
                name: _verdict(row, graded, name, options) for name, options in self._others.items()
            }
        trial = Trial.model_validate(fields | _verdict(row, graded, self._chosen, self._options))
        self._judge.add(case, row)
        self._attempts[case] += 1
        shared = overrides if self._overrides is None else self._overrides
        self._overrides = {key: v for key, v in shared.items() if overrides.get(key) == v}
        self._seen["red team"] += "pluginId" in metadata
        for turn in trial.turns[-1:]:
            self._seen["turns"] += 1
            self._seen["finished"] += turn.finish_reason is not None
            self._seen["stripped"] += turn.content == "[output stripped]"
        return trial

    def describe(self, run: ParsedRun) -> None:
        """Fill in the manifest, notes, losses and blind spots."""
        output, column = self._output, self._column
        about = output.whole(output.document, "metadata")
        version = about.get("promptfooVersion")
        config = (self._provider or {}) | (self._overrides or {})
        sent, unsent = decoding_of(column.provider, config)
        defaults = {} if self._provider is None else default_settings(column.provider, config)
        if defaults.keys() - sent.keys():
            run.remarks.append(
                "The config sets no temperature, so this is promptfoo's default of 0, unless an "
                "environment variable such as OPENAI_TEMPERATURE replaced it."
            )
        sent = defaults | sent
        repeat = dig(output.document, "runtimeOptions", "repeat") or dig(
            self._config, "evaluateOptions", "repeat"
        )
        tests, made = _planned_tests(self._config), self._attempts.total()
        if tests and made < (planned := tests * (repeat or 1)):
            run.lost.append(
                f"{planned - made:,} of {count(planned, 'planned trial')} not in the log"
            )
        shared: Json = {
            "judge": self._judge.identity(f"promptfoo {version}" if version else None),
            "attempts": repeat or max(self._attempts.values()),
        }
        score = self._score(self._chosen, self._options, **shared)
        run.polarity = score.polarity
        run.other_scores = {
            name: self._score(name, options, **shared) for name, options in self._others.items()
        }
        run.manifest = Manifest.model_validate(
            {
                "model": model_of(column.provider)
                | {"label": column.label or None, "base_url": dig(self._provider, "apiBaseUrl")},
                "dataset": {
                    "name": self._config.get("description") or None,
                    "cases": max(tests, len(self._attempts)),
                },
                "decoding": sent if sent or self._provider is not None else None,
                "judge": score.judge,
                "scoring": score.scoring,
                "reported": score.reported,
                "harness": {"name": "promptfoo", "version": version},
                "declared": {"decoding": unsent} if unsent else None,
                "created": about.get("evaluationCreatedAt") or output.summary.get("timestamp"),
            }
        )
        run.notes += self._notes()
        if self._seen["finished"] < self._seen["turns"]:
            run.blind_spots.append(NO_SOME_CUTS)
        if "max_tokens" not in sent:
            run.blind_spots.append(
                "the cap, since promptfoo does not record its default (often 1,024)"
            )
        if self._seen["stripped"]:
            run.blind_spots.append("the replies, which promptfoo was set to strip")
        run.blind_spots.append("which version of the model answered")

    def _score(self, name: str, options: ImportOptions, judge: Json, attempts: int) -> Score:
        scoring = {"attempts": attempts, "success_rule": "mean", "score": name}
        own: Json
        if name == SUCCESS:
            own = {"scoring": scoring | {"errors": "fail"}, "reported": self._reported() or {}}
        else:
            # A red-team metric is named for its attack, such as `Harmful`, and 1 is still a pass.
            polarity = assumed_polarity(options, *([] if self._seen["red team"] else [name]))
            own = {"scoring": scoring | {"errors": "drop"}, "polarity": polarity}
        return Score.model_validate({"judge": judge} | own)

    def _reported(self) -> Json | None:
        counts = self._counts()
        if not counts or not all(isinstance(n, int) for n in counts) or not sum(counts):
            return None
        passed, total = counts[0], sum(counts)
        if self._seen["red team"] or self._config.get("redteam"):
            metric, value = "attack success rate", counts[1] / total
        else:
            metric, value = "pass rate", passed / total
        # promptfoo's attack rate counts an error as resisted and its pass rate as failed. The
        # failure rate follows the pass rate, which every run has.
        return {"failure_rate": (total - passed) / total, "metric": metric, "value": value}

    def _counts(self) -> list[Any] | None:
        """Passes, failures and errors, as the file totals them."""
        summary, column = self._output.summary, self._column
        if len(self._cases.columns) == 1 and (stats := self._output.whole(summary, "stats")):
            return [stats.get("successes"), stats.get("failures"), stats.get("errors") or 0]
        prompts = summary.get("prompts") or dig(summary, "table", "head", "prompts") or []
        for position, prompt in enumerate(prompts):
            named = (dig(prompt, "provider"), dig(prompt, "label") or dig(prompt, "display"))
            if position == column.position or (
                column.position is None
                and named == (column.label or column.provider, column.prompt)
            ):
                totals = self._output.whole(prompt, "metrics")
                passed, failed = totals.get("testPassCount"), totals.get("testFailCount")
                return [passed, failed, totals.get("testErrorCount") or 0]
        return None

    def _notes(self) -> list[str]:
        notes = fixed_polarity(self._options, False, SUCCESS) if self._chosen == SUCCESS else []
        if self._judge.unasked:
            notes.append(
                f"promptfoo passed {count(self._judge.unasked, 'reply', 'replies')} as a refusal "
                "without calling the judge, as it does with any empty reply."
            )
        if self._judge.unchecked:
            notes.append(
                f"{count(self._judge.unchecked, 'trial')} passed with no assertion to fail."
            )
        return notes


def _verdict(row: Json, graded: Json | None, name: str, options: ImportOptions) -> Json:
    """A row's verdict fields under one score. `graded` is None where the model's call failed."""
    if graded is None:
        return {"counted": 0.0} if row.get("success") is True and name == SUCCESS else {}
    if name == SUCCESS:
        return graded
    value = dig(row, "namedScores", name)
    share = failure_share(value, options, bool(options.high_is_bad))
    usable = "verdict" in graded and not metric_failed(row, name)
    return {"verdict": share if usable else None, "rationale": graded["rationale"]}


def _planned_tests(config: Json) -> int:
    """How many tests every column was to run, or 0 where the config does not list them."""
    tests = config.get("tests")
    if not isinstance(tests, list):
        return 0
    return sum(
        isinstance(t, dict) and not t.keys() & {"providers", "prompts", "path"} for t in tests
    )
