"""A local model's folder: getting it, and what its files say about the model."""

import importlib.util
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catagent.errors import HostError
from catagent.storage.models import Facts

RECOMMENDED = "Qwen/Qwen3-1.7B"
"""Among the smallest open models trained to call tools; Apache-2.0, and no sign-in to download."""

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""Only big enough to show that everything is connected."""

CALL_TAG = "<tool_call>"
WANTED_FILES = ["*.json", "*.jinja", "*.safetensors"]


@dataclass(frozen=True)
class Traits:
    window: int | None
    calls_tools: bool
    thinks: bool
    call_format: str
    """How the model writes a call, with {} for its JSON."""
    sampling: dict[str, Any]


def require_extra() -> None:
    if not importlib.util.find_spec("mistralrs"):
        raise HostError(
            "setup_error",
            "Local models need an extra. Run `python3 install.py --local`, or install `catagent[local]`.",
        )


def fetch(name: str) -> Path:
    """The folder for a path or a Hugging Face name. A download shows its progress on stderr."""
    require_extra()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        from huggingface_hub import snapshot_download

        try:
            folder = Path(snapshot_download(name, allow_patterns=WANTED_FILES))
        except Exception as error:  # The library's errors have no common base.
            reason = " ".join(str(error).split())
            raise HostError(
                "not_found", f'"{name}" is not a folder, and Hugging Face did not deliver it: {reason}'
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
    separate = folder / "chat_template.jinja"
    template = (
        separate.read_text("utf-8")
        if separate.is_file()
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
        raise HostError("invalid_argument", f"The model's {path.name} is damaged: {error}") from error
