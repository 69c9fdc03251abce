"""The command line and variables that point each agent at the scripted model.

Tools are approved beforehand, so whatever stops a call is a hook.
"""

import json
from collections.abc import Callable
from pathlib import Path

from .script import Json, Script

KEY = "dummy-key-for-the-scripted-model"
PROMPT = "Run the scripted steps."

Launch = tuple[list[str], dict[str, str]]


def claude(script: Script, url: str) -> Launch:
    state = {
        "hasCompletedOnboarding": True,
        "bypassPermissionsModeAccepted": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {script.project: {"hasTrustDialogAccepted": True}},
    }
    _write(Path(script.home, ".claude.json"), state)
    notices = {"skipDangerousModePermissionPrompt": True, "skipAutoPermissionPrompt": True}
    argv = ["claude", *(["-p"] if script.terminal is None else []), PROMPT]
    argv += ["--settings", json.dumps(notices), "--allowedTools", "Bash,Write,Edit,Read"]
    if "--permission-mode" not in script.args:
        argv += ["--permission-mode", "default"]
    return argv, {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_MODEL": script.model or "sonnet",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        # The driver is root in its namespace, where `bypassPermissions` needs this.
        "IS_SANDBOX": "1",
    }


def codex(script: Script, url: str) -> Launch:
    provider = f'name="scripted",base_url="{url}/v1",env_key="SCRIPTED_KEY",wire_api="responses"'
    settings = [
        'model_provider="scripted"',
        f"model_providers.scripted={{{provider}}}",
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
    ]
    config = Path(script.home, ".codex/config.toml")
    config.parent.mkdir(exist_ok=True)
    text = config.read_text() if config.exists() else ""
    if (table := f"[projects.{json.dumps(script.project)}]") not in text:
        config.write_text(f'{text}\n{table}\ntrust_level = "trusted"\n')
    argv = ["codex", *(["exec"] if script.terminal is None else [])]
    argv += [word for setting in settings for word in ("-c", setting)]
    argv += ["-m", script.model or "gpt-6.2-sol", "-s", "danger-full-access"]
    if script.trust_hooks:
        argv.append("--dangerously-bypass-hook-trust")
    return [*argv, PROMPT], {"SCRIPTED_KEY": KEY}


def gemini(script: Script, url: str) -> Launch:
    path = Path(script.home, ".gemini/settings.json")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    _write(path, settings | (json.loads(path.read_text()) if path.exists() else {}))
    _write(Path(script.home, ".gemini/trustedFolders.json"), {script.project: "TRUST_FOLDER"})
    argv = ["gemini", "-m", script.model or "gemini-2.5-pro", "--approval-mode", "yolo"]
    return [*argv, "-p" if script.terminal is None else "-i", PROMPT], {
        "GEMINI_API_KEY": KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
    }


def copilot(script: Script, url: str) -> Launch:
    _write(Path(script.home, ".copilot/config.json"), {"trustedFolders": [script.project]})
    model = script.model or "claude-sonnet-4.5"
    return ["copilot", "--allow-all-tools", "-p" if script.terminal is None else "-i", PROMPT], {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": model,
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_PROVIDER_WIRE_API": "responses" if model.startswith("gpt") else "completions",
    }


LAUNCHERS: dict[str, Callable[[Script, str], Launch]] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "copilot": copilot,
}


def _write(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
