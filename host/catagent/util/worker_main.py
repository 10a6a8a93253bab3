"""The main loop of a child process that `WorkerPool` starts."""

import faulthandler
import os
import pkgutil
import sys
import traceback

import msgspec

from catagent import limits
from catagent.errors import HostError


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Send stdout to stderr, so that a library's `print` cannot corrupt an answer.
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or hard > limits.WORKER_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.WORKER_BYTES, hard))
    while size := sys.stdin.buffer.read(4):
        name, arguments, seconds = msgspec.msgpack.decode(sys.stdin.buffer.read(int.from_bytes(size)))
        answer = _run(name, arguments, seconds)
        answers.write(len(answer).to_bytes(4) + answer)
        answers.flush()


def _run(name: str, arguments: list[object], seconds: float) -> bytes:
    """Call the function, and encode `[value, host_error, crash]`. At most one of the three is set."""
    try:
        function = pkgutil.resolve_name(name)
        # This timer ends the process even inside native code, and even if the host has died.
        faulthandler.dump_traceback_later(seconds, exit=True)
        return msgspec.msgpack.encode([function(*arguments), None, None])
    except HostError as error:
        return msgspec.msgpack.encode([None, [error.code, error.message], None])
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        # The exception's message may quote a page or a search, so the log gets only its type and traceback.
        frames = "".join(traceback.format_tb(error.__traceback__))
        return msgspec.msgpack.encode([None, None, [type(error).__name__, frames]])
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
