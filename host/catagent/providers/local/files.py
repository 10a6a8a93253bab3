"""Downloads a local model, and reads its properties from its configuration files."""

import importlib.util
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catagent.errors import DISK_ERRORS, HostError, disk_failure
from catagent.storage.models import Facts

RECOMMENDED = "Qwen/Qwen3-1.7B"
"""One of the smallest open models that can call tools. It is Apache-2.0 and downloads without an account."""

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""A model that is too small for real work, but enough to check that the installation works."""

CALL_TAG = "<tool_call>"
WANTED_FILES = ["*.json", "*.jinja", "*.safetensors"]


@dataclass(frozen=True)
class Traits:
    window: int | None
    calls_tools: bool
    thinks: bool
    call_format: str
    """A template for how the model writes a tool call. {} is replaced by the call's JSON."""
    sampling: dict[str, Any]


def require_extra() -> None:
    if not importlib.util.find_spec("mistralrs"):
        raise HostError(
            "setup_error",
            "The engine for local models is not installed. "
            'To install it, follow "Local models" in docs/models.md. Or use a model server such as Ollama.',
        )


def fetch(name: str) -> Path:
    """Return the model's folder, given a path or a Hugging Face name. Download progress goes to stderr."""
    require_extra()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        from huggingface_hub import snapshot_download

        try:
            folder = Path(snapshot_download(name, allow_patterns=WANTED_FILES))
        except Exception as error:  # The library's errors have no common base class.
            if isinstance(error, OSError) and error.errno in DISK_ERRORS:
                raise disk_failure("the Hugging Face cache folder", error) from error
            raise HostError(
                "not_found",
                f'"{name}" is not a folder, and could not be downloaded from Hugging Face. '
                f"Check your connection, and that it names a public model, such as {RECOMMENDED}.",
            ) from error
    read_traits(folder)
    return folder.resolve()


def facts(folder: Path) -> Facts:
    traits = read_traits(folder)
    return Facts(
        traits.window,
        abilities={"tools": traits.calls_tools, "reasoning": traits.thinks, "image-output": False},
    )


def read_traits(folder: Path) -> Traits:
    if not (folder / "config.json").is_file() or not any(folder.glob("*.safetensors")):
        raise HostError(
            "not_found",
            "The local model's config.json or .safetensors weights were not found. "
            "Choose a model or folder that has them.",
        )
    template_file = folder / "chat_template.jinja"
    template = (
        template_file.read_text("utf-8")
        if template_file.is_file()
        else str(_read_json(folder / "tokenizer_config.json").get("chat_template") or "")
    )
    if not template:
        raise HostError(
            "invalid_argument", "This model has no chat template. Choose a chat or instruct model."
        )

    generation = _read_json(folder / "generation_config.json")
    names = ("temperature", "top_p", "top_k", "repetition_penalty")
    sampling = {name: generation[name] for name in names if name in generation}
    return Traits(
        window=_read_json(folder / "config.json").get("max_position_embeddings"),
        calls_tools=bool(re.search(r"\btools\b", template)),
        thinks="enable_thinking" in template,
        call_format="<tool_call>\n{}\n</tool_call>" if CALL_TAG in template else "{}",
        sampling=sampling if generation.get("do_sample") else {**sampling, "temperature": 0},
    )


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except ValueError as error:
        raise HostError(
            "invalid_argument",
            f"The model's {path.name} is damaged: it is not valid JSON. Download the model again.",
        ) from error
