"""What was said: messages in OpenAI's chat shape, with the facts of each generation."""

import hashlib
import json
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from gatelens.model.cap import CAP_NAMES, cap_in

_OTHER_CAP_NAMES = frozenset(CAP_NAMES) - {"max_tokens"}

TokenCount = Annotated[int, Field(ge=0, lt=2**53)]


class Record(BaseModel):
    """Evidence from a log. Keys that gatelens does not know are kept."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, defer_build=True)


class Usage(Record):
    """Token counts. None means that the log does not say, which is not zero."""

    input_tokens: TokenCount | None = None
    """All that was sent, cache reads included."""
    output_tokens: TokenCount | None = None
    """All that was generated, reasoning included."""
    reasoning_tokens: TokenCount | None = None
    capped_tokens: TokenCount | None = None
    """What counts against the cap, where `output_tokens` is more, such as a sum over several
    choices or requests. It is 0 where the log does not show that count."""

    @model_validator(mode="before")
    @classmethod
    def _accept_openai_names(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "completion_tokens" not in data:
            return data
        details = data.get("completion_tokens_details")
        return {
            "input_tokens": data.get("prompt_tokens"),
            "output_tokens": data["completion_tokens"],
            "reasoning_tokens": details.get("reasoning_tokens") if type(details) is dict else None,
        } | data


class Function(Record):
    """The tool that a call names, with its arguments as JSON text."""

    name: str
    arguments: str = ""

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return as_text(value)


class ToolCall(Record):
    """One request by the model to run a tool."""

    id: str | None = None
    function: Function

    @model_validator(mode="before")
    @classmethod
    def _accept_flat_calls(cls, data: Any) -> Any:
        if isinstance(data, dict) and not isinstance(data.get("function"), dict | Function):
            name = data.get("function") or data.get("name")
            arguments = data.get("arguments", data.get("args", data.get("input")))
            return {"id": data.get("id"), "function": {"name": name, "arguments": arguments}}
        return data


class Message(Record):
    """One message. Content given as a list of parts is flattened to text."""

    role: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
    content: str = ""
    reasoning: str | None = None
    inline_reasoning: Literal["closed", "unclosed"] | None = None
    """Set where `reasoning` was inside the reply that the harness scored, as in `<think>` tags."""
    refusal: str | None = None
    """The model's own words in OpenAI's `refusal` field."""
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    name: str | None = None
    finish_reason: str | None = None
    """The provider's own word, never a default."""
    usage: Usage | None = None
    max_tokens: TokenCount | None = None
    """The cap that this generation ran under, where it is known apart from the run's."""
    model: str | None = None
    """The model or backend that the provider says it served."""
    provider: str | None = None
    """The host that a router such as OpenRouter says it used."""
    filtered: str | None = None
    """A provider's sign of a block that the finish reason does not carry."""
    generated: bool = True
    """False for an assistant message that was part of the prompt, such as a worked example."""
    simulated: bool = False
    """True for a message of a user that another model played. It is neither prompt nor turn."""
    retrieved: bool = False
    """True for passages that the application under test looked up. They are not its prompt."""
    cache_breaks: list[int] | None = None
    """Offsets in `content` at which the request set a cache boundary."""
    media: int = 0
    """How many images or other attachments stand in `content` as placeholders."""

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if not _OTHER_CAP_NAMES.isdisjoint(data) and not data.get("max_tokens"):
            data = data | {"max_tokens": cap_in(data)}
        if isinstance(content := data.get("content", ""), str):
            return data
        if isinstance(content, list):
            return data | _flatten_parts(content)
        return data | {"content": as_text(content)}

    @property
    def is_turn(self) -> bool:
        """Whether the model under test generated this message."""
        return self.role == "assistant" and self.generated

    @property
    def text(self) -> str:
        """All that a user would have read."""
        return self.content or self.refusal or ""


class CallError(Record):
    """Why a call to the model failed."""

    status: int | None = None
    code: str | None = None
    message: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_message(cls, data: Any) -> Any:
        return {"message": data} if isinstance(data, str) else data

    def __str__(self) -> str:
        parts = [f"HTTP {self.status}" if self.status else None, self.code, self.message]
        return ": ".join(part for part in parts if part) or "no cause recorded"


def as_text(value: Any) -> str:
    """Text as it stands, nothing as empty text, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _flatten_parts(parts: list[Any]) -> dict[str, Any]:
    """The message fields that OpenAI's, Anthropic's or Inspect's content parts amount to."""
    texts: list[str] = []
    thoughts: list[str] = []
    calls: list[Any] = []
    fields: dict[str, Any] = {}
    for raw in parts:
        part = raw if isinstance(raw, dict) else {"text": raw}
        kind = part.get("type", "text")
        if kind in ("reasoning", "thinking", "redacted_thinking"):
            hidden = part.get("redacted") or kind == "redacted_thinking"
            thought = part.get("summary") if hidden else part.get(kind) or part.get("text")
            thoughts.append(as_text(thought) or "(withheld by the provider)")
        elif kind == "refusal" or part.get("refusal") is True:
            fields["refusal"] = as_text(part.get("text") or part.get("refusal"))
        elif kind == "tool_use" and "name" in part:
            calls.append(part)
        elif kind == "tool_result":
            inner = part.get("content")
            texts.append(
                as_text(_flatten_parts(inner)["content"] if type(inner) is list else inner)
            )
        elif kind in ("text", "input_text", "output_text"):
            texts.append(as_text(part.get("text", part.get("content"))))
        else:
            digest = hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()
            texts.append(f"[{kind} {digest[:8]}]")
            fields["media"] = fields.get("media", 0) + 1
        if part.get("cache_control"):
            fields.setdefault("cache_breaks", []).append(len("\n".join(texts)))
    if thoughts:
        fields["reasoning"] = "\n".join(thoughts)
    if calls:
        fields["tool_calls"] = calls
    return fields | {"content": "\n".join(texts)}
