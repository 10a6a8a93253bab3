"""Scales and converts images to a size and format that every provider accepts."""

import io
from typing import TYPE_CHECKING, NamedTuple

from catagent import limits
from catagent.errors import HostError

if TYPE_CHECKING:
    from PIL.Image import Image

_ACCEPTED_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_ORIENTATION_TAG = 0x0112
_JPEG_END = b"\xff\xd9"
_JPEG_QUALITY = 85


class PreparedImage(NamedTuple):
    data: bytes
    mime_type: str
    note: str = ""
    """Tells the model how this image differs from the original."""


def is_ready(data: bytes) -> bool:
    """Return whether this is a complete PNG or JPEG file that needs no change.

    It decodes no pixels, so it is fast enough and safe enough to run in the host.
    """
    from PIL import JpegImagePlugin, PngImagePlugin

    is_png = data.startswith(b"\x89PNG")
    try:
        image = (PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile)(io.BytesIO(data))
        if _needs_change(image):
            return False
        image.verify()
    except Exception:  # `prepare` reports the problem.
        return False
    return is_png or data.endswith(_JPEG_END)


def prepare(data: bytes) -> PreparedImage:
    """This runs in a worker."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = limits.IMAGE_SOURCE_PIXELS // 2  # Pillow refuses at twice this value.
    try:
        return _prepare(data)
    except (Image.DecompressionBombError, MemoryError):
        raise HostError(
            "unsupported_content", "The image has too many pixels. Scale it down first."
        ) from None
    except Exception as error:  # Pillow raises many types of exception for damaged files.
        raise HostError("unsupported_content", "The image is damaged or incomplete.") from error


def _prepare(data: bytes) -> PreparedImage:
    from PIL import Image, ImageOps

    source = Image.open(io.BytesIO(data), formats=(*_ACCEPTED_FORMATS, "BMP", "TIFF", "AVIF"))
    if source.format in _ACCEPTED_FORMATS and len(data) <= limits.IMAGE_BYTES and not _needs_change(source):
        source.load()
        return PreparedImage(data, Image.MIME[source.format])
    notes = []
    is_photo = source.format in ("JPEG", "MPO")  # The other frames of an MPO file are previews.
    if not is_photo and (frames := getattr(source, "n_frames", 1)) > 1:
        notes.append(f"Only the first of its {frames} pages or frames is shown.")
    longest_side = max(source.size)
    # A JPEG file can be decoded at a fraction of its size, which is much faster.
    source.draft(None, _fitted(source, limits.IMAGE_SIDE))
    image = _with_common_mode(source)
    image = ImageOps.exif_transpose(image.resize(_fitted(image, limits.IMAGE_SIDE), reducing_gap=2))
    while not (encoded := _encode(image, is_photo)):
        image = image.resize(_fitted(image, max(image.size) * 4 // 5))
    if max(image.size) < longest_side:
        notes.append(f"It is shown at {100 * max(image.size) / longest_side:.3g}% of its size.")
    return PreparedImage(*encoded, " ".join(notes))


def _fitted(image: "Image", side: int) -> tuple[int, int]:
    """Return the size at which the image fits into a square, without enlarging it."""
    scale = min(side / max(image.size), 1)
    return max(round(image.width * scale), 1), max(round(image.height * scale), 1)


def _needs_change(image: "Image") -> bool:
    return (
        max(image.size) > limits.IMAGE_SIDE
        or image.mode in ("CMYK", "I;16")
        or getattr(image, "is_animated", False)
        or ("exif" in image.info and image.getexif().get(_ORIENTATION_TAG, 1) != 1)
    )


def _with_common_mode(image: "Image") -> "Image":
    """Convert to 8 bits for each channel, without a palette."""
    if image.mode.startswith(("I", "F")):  # A plain conversion would turn every value over 255 into white.
        image = image.convert("F")
        brightest = image.getextrema()[1] or 1
        image = image.point(lambda value: value * (255 / brightest))  # type: ignore[operator]
    is_grey = image.mode in ("1", "L", "F")
    mode = "RGBA" if image.has_transparency_data else "L" if is_grey else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _encode(image: "Image", is_photo: bool) -> tuple[bytes, str] | None:
    """Return the best encoding that is within the size limit, if there is one."""
    if image.mode == "RGBA" and image.getchannel("A").getextrema() == (255, 255):
        image = image.convert("RGB")
    image.info.clear()
    if not is_photo and (data := _save(image, "PNG")):
        return data, "image/png"
    if image.mode == "RGBA":  # JPEG has no transparency, so use fewer colours instead.
        data, mime_type = _save(image.quantize(), "PNG"), "image/png"
    else:
        data, mime_type = _save(image, "JPEG", quality=_JPEG_QUALITY), "image/jpeg"
    return (data, mime_type) if data else None


def _save(image: "Image", file_format: str, **options: int) -> bytes | None:
    """Return None if the file would be over the size limit."""
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue() if file.tell() <= limits.IMAGE_BYTES else None
