"""The process that a browser starts: `python -m catagent.native`."""

import os

from catagent import __version__
from catagent.messaging.frames import PROTOCOL, Frames


def main() -> None:
    frames = Frames.on_stdio()
    # The host speaks first, before its heavier imports. The extension compares the versions.
    frames.write(b'{"hello":{"protocol":%d,"version":"%b"}}' % (PROTOCOL, __version__.encode()))

    from catagent.server import serve

    serve(frames)
    # A local model's native threads can hold up a normal exit, and everything is stored by now.
    os._exit(0)


if __name__ == "__main__":
    main()
