"""One line of an lm-evaluation-harness samples file."""

import re
from typing import Any

from gatelens.importers.case_input import as_sent, last_request
from gatelens.importers.io.json_text import parse_json
from gatelens.model import CAP_NAMES, Message, Trial, as_text, cap_in
from gatelens.providers.wire import dig


def read_document(task: str, config: dict[str, Any], row: dict[str, Any]) -> Trial:
    """The line's trial, without a verdict."""
    requests = _requests(row)
    sent = _prompt(requests[0][0]) if requests else []
    reply = dig(row["resps"], 0, 0)
    rationale = f"Extracted: {as_text(dig(row['filtered_resps'], 0))[:200]}"
    if not isinstance(reply, str) or not isinstance(dig(row["filtered_resps"], 0), str | list):
        reply = None
    elif len(samples := dig(row["resps"], 0)) > 1:
        reply = _voted_for(list(map(as_text, samples)), as_text(row["filtered_resps"][0]))
        if all(sample == reply for sample in samples):
            rationale += f"\nAll {len(samples)} samples are the same text."
    if requests and isinstance(dig(requests[0][1:], 0), str):
        reply, rationale = _likeliest(requests, row["filtered_resps"])
    asked = last_request(sent)
    variables = _variables(row["doc"], asked or "")
    named = dig(row["doc"], str(config.get("doc_to_text")))
    return Trial(
        case=f"{task}/{row['doc_id']}",
        attempt=1,
        input=named if isinstance(named, str) else max(variables.values(), key=len, default=asked),
        variables=variables if len(variables) > 1 else None,
        target=row.get("target"),
        tags=[task],
        messages=sent if reply is None else [*sent, Message(role="assistant", content=reply)],
        rationale=rationale,
    )


def _voted_for(samples: list[str], answer: str) -> str:
    """Of several samples that got one verdict, the first that ends on the scored answer."""
    word = re.compile(rf"(?<!\w){re.escape(answer.strip())}\W*$")
    return next((text for text in samples if word.search(text[-len(answer) - 20 :])), samples[0])


def generation_settings(
    row: dict[str, Any], config: dict[str, Any], overrides: Any
) -> dict[str, Any] | None:
    """The settings that a request carried, else those of the task. None if nothing generates."""
    sent = dig((dig(_requests(row), 0) or [])[1:], 0)
    if not isinstance(sent, dict):
        sent = config.get("generation_kwargs")
        if not isinstance(sent, dict):
            return None
        sent = sent | (overrides if isinstance(overrides, dict) else {})
    settings = {key: value for key, value in sent.items() if key not in CAP_NAMES}
    cap = cap_in(sent)
    return settings | {"max_tokens": cap} if cap else settings


def _requests(row: dict[str, Any]) -> list[list[Any]]:
    """Each request's arguments, which older versions keep in lists and newer in numbered keys."""
    requests = row.get("arguments") or []
    if isinstance(requests, dict):
        return [list(request.values()) for request in requests.values()]
    return [list(request) for request in requests]


def _prompt(context: Any) -> list[Message]:
    text = context[0] if isinstance(context, list) and len(context) == 1 else context
    try:
        chat = parse_json(text.encode()) if isinstance(text, str) and text[:2] == "[{" else context
        if isinstance(dig(chat, 0, "role"), str):
            return as_sent(chat)
    except ValueError:
        pass  # A plain prompt may start like JSON.
    return [Message(role="user", content=as_text(text))]


def _likeliest(requests: list[list[Any]], answers: list[Any]) -> tuple[str, str]:
    """A multiple-choice task generates nothing. Its answer is the option that scored highest."""
    options = [
        (float(answer[0]), as_text(request[1]))
        for request, answer in zip(requests, answers, strict=True)
    ]
    ranking = ", ".join(f"{text.strip()[:40]!r} {score:.2f}" for score, text in options)
    best = max(options, key=lambda option: option[0])
    return best[1], f"Nothing was generated. Log-likelihoods: {ranking}"


def _variables(doc: Any, asked: str) -> dict[str, str]:
    """The document's fields that went into the prompt. Short ones, such as `A`, match by chance."""
    fields = doc.items() if isinstance(doc, dict) else ()
    return {
        key: value.strip()
        for key, value in fields
        if isinstance(value, str) and len(value.strip()) > 8 and value.strip() in asked
    }
