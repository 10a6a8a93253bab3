"""Loads local models on first use and runs them on threads."""

import asyncio
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catagent.errors import HostError
from catagent.providers.errors import RejectionError, overflow
from catagent.providers.local.files import Traits, read_traits, require_extra
from catagent.providers.local.reading import ChunkReader
from catagent.providers.local.writing import OptionsWriter
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.util.aio import in_thread


@dataclass(frozen=True)
class _Loaded:
    runner: Any
    traits: Traits


class Engine:
    def __init__(self) -> None:
        self._loaded: dict[str, asyncio.Future[_Loaded]] = {}

    async def ask(self, profile: Profile, request: Request, response: Response) -> None:
        loaded = await self._load(profile.model.folder)
        options = OptionsWriter(profile, request).options(loaded.traits)
        response.accepted = True
        loop = asyncio.get_running_loop()
        reader = ChunkReader(response)
        stopped = threading.Event()

        def take(chunk: Any) -> None:
            if not stopped.is_set():
                reader.feed(chunk)

        def generate() -> None:
            from mistralrs import ChatCompletionRequest, ToolChoice

            choice = ToolChoice.Auto if request.tools else None
            chat = ChatCompletionRequest(model="default", stream=True, tool_choice=choice, **options)
            # The engine stops generating when its iterator is dropped.
            for chunk in loaded.runner.send_chat_completion_request(chat):
                if stopped.is_set():
                    return
                loop.call_soon_threadsafe(take, chunk)

        try:
            await in_thread(generate)
        except ValueError as error:
            if "sequence length" in str(error):
                raise overflow("") from error
            raise RejectionError("api_error", f"The local model failed: {error}") from error
        finally:
            stopped.set()
        reader.flush()

    async def _load(self, folder: str) -> _Loaded:
        if folder not in self._loaded:
            self._loaded[folder] = in_thread(lambda: _load(Path(folder)))
        try:
            return await asyncio.shield(self._loaded[folder])
        except HostError:
            self._loaded.pop(folder, None)
            raise


def _load(folder: Path) -> _Loaded:
    require_extra()
    traits = read_traits(folder)
    os.environ.setdefault("RUST_LOG", "off")
    from mistralrs import Runner, Which

    try:
        which: Any = Which.Plain(model_id=str(folder))
        return _Loaded(Runner(which=which, token_source="none"), traits)
    except ValueError as error:
        raise HostError("api_error", f"Cannot load the local model; try another. {error}") from error
