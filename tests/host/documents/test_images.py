"""Images are scaled and converted before a model gets them."""

import io
import random

import pytest
from PIL import Image

from catagent import limits
from catagent.documents.images import is_ready, prepare
from catagent.errors import HostError
from support.documents import image, saved


def opened(data):
    return Image.open(io.BytesIO(prepare(data).data))


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_small_image_is_unchanged(file_format):
    data = image((2000, 20), file_format)
    assert prepare(data) == (data, f"image/{file_format.lower()}", "")
    assert is_ready(data) == (file_format in ("PNG", "JPEG"))


@pytest.mark.parametrize(
    ("file_format", "mode", "size", "expected"),
    [
        ("PNG", "RGB", (80, 16_000), ("PNG", (10, 2000))),
        ("PNG", "P", (16_000, 1), ("PNG", (2000, 1))),
        ("JPEG", "RGB", (8000, 60), ("JPEG", (2000, 15))),
        ("JPEG", "CMYK", (9, 9), ("JPEG", (9, 9))),
        ("BMP", "RGB", (9, 9), ("PNG", (9, 9))),
        ("TIFF", "1", (9, 9), ("PNG", (9, 9))),
    ],
)
def test_other_images_are_scaled_or_converted(file_format, mode, size, expected):
    data = image(size, file_format, mode)
    result = opened(data)
    assert (is_ready(data), (result.format, result.size)) == (False, expected)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("width", [40, 4000])
def test_a_rotated_photo_is_turned_upright(file_format, width):
    photo, exif = Image.new("RGB", (width, 20), "white"), Image.Exif()
    photo.paste("black", (0, 0, width // 2, 20))
    exif[0x0112] = 6
    data = saved(photo.save, file_format, exif=exif)
    result = opened(data)
    top, bottom = (result.convert("L").getpixel((0, y)) for y in (0, result.height - 1))
    assert (is_ready(data), result.height, top < 50, bottom > 200) == (False, min(width, 2000), True, True)
    assert not result.getexif()


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_detailed_image_gets_a_small_file_and_keeps_its_transparency(mode, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_BYTES", 20_000)
    noise = Image.frombytes(mode, (300, 300), random.Random(1).randbytes(90_000 * len(mode)))
    noise.paste(0, (0, 0, 50, 50))
    data = saved(noise.save, "PNG")
    assert len(prepare(data).data) <= 20_000
    assert opened(data).convert("RGBA").getpixel((0, 0))[3] == (0 if mode == "RGBA" else 255)


def test_a_16_bit_scan_keeps_its_shades():
    scan = Image.new("I;16", (2, 1), 60_000)
    scan.putpixel((0, 0), 12_000)
    assert list(opened(saved(scan.save, "TIFF")).tobytes()) == pytest.approx([51, 255], abs=1)


@pytest.mark.parametrize("file_format", ["TIFF", "GIF", "PNG"])
def test_the_model_is_told_of_further_pages(file_format):
    data = image((9, 9), file_format, save_all=True, append_images=[Image.new("RGB", (9, 9))])
    assert (is_ready(data), prepare(data).note) == (
        False,
        "Only the first of its 2 pages or frames is shown.",
    )


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "GIF", "WEBP", "BMP"])
def test_an_incomplete_image_is_refused(file_format):
    data = saved(Image.linear_gradient("L").save, file_format)
    assert not is_ready(data[: len(data) * 3 // 4])
    with pytest.raises(HostError, match="damaged"):
        prepare(data[: len(data) * 3 // 4])


def test_a_decompression_bomb_is_refused():
    data = bytearray(image((9, 9), "BMP"))
    data[18:26] = (60_000).to_bytes(4, "little") * 2
    with pytest.raises(HostError, match="too many pixels"):
        prepare(bytes(data))
