"""The entry point of the host process that a browser starts: `python -m catagent.native`."""

import gc
import os

from catagent import __version__
from catagent.messaging.frames import PROTOCOL, Frames


def main() -> None:
    frames = Frames.on_stdio()
    # Send the handshake before the slow imports. The extension checks that the versions are compatible.
    frames.write(b'{"hello":{"protocol":%d,"version":"%b"}}' % (PROTOCOL, __version__.encode()))

    gc.disable()  # Imports create many objects and no garbage, so collecting would only delay the start.
    from catagent.server import serve

    gc.freeze()
    gc.enable()
    serve(frames)
    # Exit at once: everything is saved, and a local model's native threads can delay a normal exit.
    os._exit(0)


if __name__ == "__main__":
    main()
