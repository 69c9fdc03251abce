"""The four model APIs that the agents speak. A list is sent as server-sent events."""

import json

from .model import Model, ToolCall
from .script import Json

Response = Json | list[Json | str]

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 140, 40, 20
TOTAL_TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


def anthropic_messages(model: Model, request: Json) -> Response:
    for message in request.get("messages", []):
        for part in message["content"] if isinstance(message["content"], list) else []:
            if part.get("type") == "tool_result":
                model.receive(part["tool_use_id"], part.get("content"))
    reply = model.reply([tool["name"] for tool in request.get("tools") or []])
    head: Json = {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": {
            "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
            "cache_read_input_tokens": CACHED_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
        },
    }
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply.text}
    if reply.call:
        block = {"type": "tool_use", "id": reply.call.id, "name": reply.call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.call.input)}
    elif not request.get("stream"):
        return {**head, "content": [{**block, "text": reply.text}], "stop_reason": "end_turn"}
    end = {"stop_reason": "tool_use" if reply.call else "end_turn", "stop_sequence": None}
    return [
        {"type": "message_start", "message": head},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "usage": {"output_tokens": OUTPUT_TOKENS}, "delta": end},
        {"type": "message_stop"},
    ]


def openai_responses(model: Model, request: Json) -> Response:
    groups = list(request.get("tools") or [])
    for past in request.get("input", []):
        groups += past.get("tools") or []
        if past.get("type", "").endswith("_call_output"):
            model.receive(past["call_id"], past["output"])
    namespaces = {
        tool.get("name"): group["name"] if "tools" in group else "functions"
        for group in groups
        for tool in group.get("tools") or [group]
    }
    wants_title = model.script.agent == "codex" and (request.get("text") or {}).get("format")
    reply = model.reply([] if wants_title else list(namespaces))
    item: Json = {
        "type": "message",
        "id": f"msg_{reply.id}",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
    }
    if reply.call:
        item = _response_call(reply.call, namespaces)
    usage = {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": TOTAL_TOKENS,
    }
    response = {"id": f"resp_{reply.id}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "output": [item], "usage": usage}},
    ]


def _response_call(call: ToolCall, namespaces: dict[str, str]) -> Json:
    if "exec" in namespaces and call.name not in namespaces:
        # In Codex's "code mode" the model calls tools from JavaScript.
        code = f"text(await tools.{call.name}({json.dumps(call.input)}));"
        call = ToolCall(call.id, "exec", code)
    item = {"id": f"item_{call.id}", "call_id": call.id, "name": call.name}
    if isinstance(call.input, str):
        return {**item, "type": "custom_tool_call", "input": call.input}
    if namespaces.get(call.name, "functions") != "functions":
        item["namespace"] = namespaces[call.name]
    return {**item, "type": "function_call", "arguments": json.dumps(call.input)}


def openai_completions(model: Model, request: Json) -> Response:
    for past in request.get("messages", []):
        if past.get("role") == "tool":
            model.receive(past["tool_call_id"], past["content"])
    reply = model.reply([tool[tool["type"]]["name"] for tool in request.get("tools") or []])
    message: Json = {"role": "assistant", "content": None if reply.call else reply.text}
    if call := reply.call:
        kind, key, text = "function", "arguments", json.dumps(call.input)
        if isinstance(call.input, str):
            kind, key, text = "custom", "input", call.input
        body = {"name": call.name, key: text}
        message["tool_calls"] = [{"index": 0, "id": call.id, "type": kind, kind: body}]
    head = {"id": f"chatcmpl-{reply.id}", "created": 0, "model": request["model"]}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": TOTAL_TOKENS,
    }
    end = {"index": 0, "finish_reason": "tool_calls" if reply.call else "stop"}
    if not request.get("stream"):
        choices = [{**end, "message": message}]
        return {**head, "object": "chat.completion", "usage": usage, "choices": choices}
    head["object"] = "chat.completion.chunk"
    return [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{**end, "delta": {}}], "usage": usage},
        "[DONE]",
    ]


def gemini_content(model: Model, request: Json) -> Json:
    for content in request.get("contents", []):
        for past in content.get("parts", []):
            if result := past.get("functionResponse"):
                body = result.get("response", {})
                model.receive(result.get("id", ""), body.get("error") or body.get("output") or body)
    groups = request.get("tools") or []
    reply = model.reply(
        [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]
    )
    wants_json = request.get("generationConfig", {}).get("responseMimeType") == "application/json"
    part: Json = {"text": "{}" if wants_json else reply.text}
    if call := reply.call:
        part = {"functionCall": {"id": call.id, "name": call.name, "args": call.input}}
    content = {"role": "model", "parts": [part]}
    return {
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": TOTAL_TOKENS,
        },
    }
