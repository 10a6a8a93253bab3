"""A child process of `workers.Workers`."""

import faulthandler
import os
import pkgutil
import sys

import msgspec

from catagent import limits
from catagent.errors import HostError


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print.
    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or hard > limits.WORKER_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.WORKER_BYTES, hard))
    while size := sys.stdin.buffer.read(4):
        name, arguments, seconds = msgspec.msgpack.decode(sys.stdin.buffer.read(int.from_bytes(size)))
        function = pkgutil.resolve_name(name)
        # This timer ends the process even inside native code, and even if the host has died.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = msgspec.msgpack.encode([function(*arguments), None])
        except HostError as error:
            answer = msgspec.msgpack.encode([None, [error.code, error.message]])
        faulthandler.cancel_dump_traceback_later()
        answers.write(len(answer).to_bytes(4) + answer)
        answers.flush()


if __name__ == "__main__":
    main()
