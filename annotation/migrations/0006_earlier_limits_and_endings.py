"""Works out what release 0.1.0 did not record about limits on replies, and uncaches replies that had not ended."""

import json
import re
from typing import Any

from django.db import migrations

USUAL_LIMITS = {"rationale_tokens": 512, "answer_tokens": 64}
REASONING_ALLOWANCE = 4096
ENDED = ("", "stop", "end_turn", "stop_sequence", "eos", "eos_token")
FILTERED = re.compile(r"content_filter|refusal|safety|recitation|prohibited_content|blocklist|spii")


def unset_usual_limits(apps: Any, schema_editor: Any) -> None:
    """A stored design had the usual limits written into it, whether or not its study file set them."""
    for version in apps.get_model("annotation", "Version").objects.exclude(recipe_hash=""):
        design, files = json.loads(version.design), version.files.filter(name__iexact="study.toml")
        text = b"".join(bytes(file.content) for file in files).replace(b"\0", b"").decode(errors="replace")
        for name, usual in USUAL_LIMITS.items():
            is_set = re.search(rf"^[^#\n]*{name}\W?\s*=", text, re.I | re.M)
            if design["rationales"][name] == usual and not is_set:
                design["rationales"][name] = None
        version.design = json.dumps(design)
        version.save(update_fields=["design"])


def describe_calls(apps: Any, schema_editor: Any) -> None:
    calls, last = apps.get_model("annotation", "ModelCall").objects, 0
    while batch := list(calls.filter(pk__gt=last).order_by("pk")[:200]):
        for call in batch:
            call.max_tokens = _limit_in_key(call)
            if call.outcome == "replied" and (reason := _finish_reason(call.reply)) not in ENDED:
                call.error = f'The reply ended with "{reason[:80]}", so it is not taken as an answer.'
                call.outcome, call.key = ("refused", call.key) if FILTERED.match(reason) else ("failed", None)
        calls.bulk_update(batch, ["max_tokens", "outcome", "key", "error"])
        last = batch[-1].pk


def _limit_in_key(call: Any) -> int:
    limits = (call.request.get(name) for name in ("max_tokens", "max_completion_tokens", "max_new_tokens"))
    sent = next((limit for limit in limits if type(limit) is int and 0 < limit <= 10**8), 0)
    return max(sent - REASONING_ALLOWANCE * ("more tokens to reason in" in call.note), 0)


def _finish_reason(reply: Any) -> str:
    match reply:
        case {"choices": [{"finish_reason": str(reason)}, *_]}:
            return reason.strip().lower()
    return ""


class Migration(migrations.Migration):
    dependencies = [("annotation", "0005_reply_limits_and_run_outcomes")]

    operations = [
        migrations.RunPython(unset_usual_limits, migrations.RunPython.noop),
        migrations.RunPython(describe_calls, migrations.RunPython.noop),
    ]
