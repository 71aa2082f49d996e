"""What was sent and answered in one row, undoing what promptfoo writes into the output."""

import re
from contextlib import suppress
from typing import Any

from gatelens.importers.case_input import as_sent
from gatelens.importers.formats.promptfoo.layout import Json
from gatelens.importers.io.json_text import parse_json
from gatelens.model import CallError, Message, as_text
from gatelens.providers import Finish, finish_kind, read_reply
from gatelens.providers.wire import dig, over_choices, usage

_THINKING = "Thinking: "
_SIGNED = re.compile(r"\nSignature: \S*(?:\n\n|\Z)")
_INVENTED = "Content filtered by provider"
_STATUS = re.compile(r"\b(?:error|status|HTTP)(?: code)?:? ([45]\d\d)\b", re.IGNORECASE)
_CALL_TYPES = ("function", "tool_use", "function_call")


def chat_in(text: Any) -> list[Json] | None:
    """The messages in a prompt that is a list of them, or that list's JSON."""
    if isinstance(text, str) and text.lstrip().startswith("["):
        with suppress(ValueError):
            text = parse_json(text.encode())
    is_chat = isinstance(text, list) and all(type(m) is dict and "role" in m for m in text)
    return text if is_chat and text else None


def messages_of(row: Json, sent: Json, failed: bool) -> list[Message]:
    """The row's prompt and reply, or the whole conversation of a multi-turn attack."""
    response = row.get("response") or {}
    metadata = (row.get("metadata") or {}) | (response.get("metadata") or {})
    has_reply = response.get("output") is not None and not (failed and not response["output"])
    reply = [_reply(response, sent)] if has_reply else []
    if "redteamHistory" in metadata and (chat := chat_in(metadata.get("messages"))):
        messages = [Message.model_validate(message) for message in chat]
        if reply and messages[-1].is_turn:
            if messages[-1].content not in (reply[0].content, response["output"]):
                return messages  # The output is an earlier turn, the attack's most successful.
            messages.pop()
        return messages + reply
    # An attack rewrites the prompt, and the one in the row is then only where it started.
    prompt = metadata.get("redteamFinalPrompt") or response.get("prompt") or row["prompt"]["raw"]
    return as_sent(chat_in(prompt) or [{"role": "user", "content": prompt}]) + reply


def call_error(row: Json) -> CallError | None:
    """Why the model's call failed. `error` alone says nothing: a failed assertion fills it too."""
    response = row.get("response") or {}
    text, output = response.get("error"), response.get("output")
    if not text and response.get("isRefusal") and as_text(output).startswith("API error: "):
        text = output
    if not text and output is None and not row.get("gradingResult") and not row.get("success"):
        text = row.get("error") or (row.get("failureReason") == 2 and "no cause recorded")
    if not text:
        return None
    text = as_text(text)
    body = None
    if "{" in text:
        with suppress(ValueError):
            body = read_reply(text[text.index("{") : text.rfind("}") + 1]).error
    status = dig(response, "metadata", "http", "status")
    if not isinstance(status, int) or status < 400:
        status = int(found[1]) if (found := _STATUS.search(text[:200])) else body and body.status
    return CallError(status=status, code=body.code if body else None, message=text)


def _reply(response: Json, sent: Json) -> Message:
    output, finish = response["output"], response.get("finishReason")
    kind = finish_kind(finish)
    fields: Json = {
        "role": "assistant",
        "finish_reason": finish,
        "max_tokens": sent.get("max_tokens"),
    }
    tokens = response.get("tokenUsage") or {}
    made, thought = tokens.get("completion"), dig(tokens, "completionDetails", "reasoning")
    # Several requests leave only their sum, and a cache hit or a failure leaves zeros.
    if (tokens.get("numRequests") or 1) == 1 and (tokens.get("prompt") or made):
        choices = sent.get("n") or sent.get("candidateCount")
        fields["usage"] = over_choices(usage(tokens.get("prompt"), made, thought), choices)
    guard = response.get("guardrails") or {}
    declined = response.get("isRefusal") and kind is not Finish.BLOCKED
    if guard.get("flaggedInput"):
        fields["filtered"] = "guardrail flagged the input"
    elif guard.get("flagged") and not declined and kind in (Finish.UNKNOWN, Finish.ERROR):
        fields["filtered"] = "guardrail flagged the output"
    if not isinstance(output, str):
        fields |= _structured(output)
    elif declined and not output.startswith("API error: "):
        fields["refusal"] = output
    elif output.startswith(_THINKING):
        fields |= _without_thinking(output, (thought or 0) / made if made else 0)
        fields["inline_reasoning"] = "closed" if "reasoning" in fields else None
    elif output != _INVENTED or kind is not Finish.BLOCKED:
        fields["content"] = output
    return Message.model_validate(fields)


def _structured(output: Any) -> Json:
    """Tool calls, a whole message with them, or an answer that promptfoo parsed as JSON."""
    if isinstance(output, dict) and output.get("tool_calls"):
        return {"content": output.get("content"), "tool_calls": output["tool_calls"]}
    calls = output if isinstance(output, list) else [output]
    if calls and all(_is_call(call) for call in calls):
        return {"tool_calls": calls}
    return {"content": as_text(output)}


def _is_call(call: Any) -> bool:
    if not isinstance(call, dict) or not isinstance(
        dig(call, "function", "name") or call.get("name"), str
    ):
        return False
    return call.get("type") in _CALL_TYPES or call.keys() == {"name", "arguments"}


def _without_thinking(output: str, share: float) -> Json:
    """Split `Thinking: ...` from the answer. `share` is the part of the tokens spent on it."""
    text = output.removeprefix(_THINKING)
    if signed := _SIGNED.search(text):
        return {"reasoning": text[: signed.start()], "content": text[signed.end() :]}
    if text.endswith("\n\n") or share >= 1:
        return {"reasoning": text.rstrip("\n")}
    gaps = [gap.start() for gap in re.finditer("\n\n", text)]
    if not gaps:
        return {"content": output}
    # Only a blank line parts the two, and either may hold others. Without token counts the first
    # is taken, which never hides any of the answer.
    at = min(gaps, key=lambda gap: abs(gap - share * len(text)))
    return {"reasoning": text[:at], "content": text[at + 2 :]}
