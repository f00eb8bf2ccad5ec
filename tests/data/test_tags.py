import io
import random
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from hwgender_torch.data.decode import decode_pages
from hwgender_torch.data.demo import draw_page
from hwgender_torch.engine.sources import as_sources

PAGE = draw_page(0, 120, 180)
ORIENTATION, X_RESOLUTION, Y_RESOLUTION = 0x0112, 0x011A, 0x011B


def saved(format, page=PAGE, **options):
    stream = io.BytesIO()
    Image.fromarray(page).save(stream, format, **options)
    return stream.getvalue()


def heic(page=PAGE, **options):
    stream = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(page)).save(stream, quality=-1, **options)
    return stream.getvalue()


def exif_of(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()


def decoded(content):
    (page,) = decode_pages(content, "page")
    assert page.flags.writeable and page.flags.c_contiguous
    return page


def opened(content):
    return as_sources([Image.open(io.BytesIO(content))])[0]


def assert_close(page, truth):
    assert page.shape == truth.shape
    assert np.abs(page.astype(int) - truth).mean() < 3


@pytest.mark.parametrize("read", [decoded, opened])
@pytest.mark.parametrize("format", ["TIFF", "JPEG", "PNG", "BMP"])
@pytest.mark.parametrize(
    ("dpi", "shape"),
    [
        ((200, 100), (240, 180)),
        ((150, 600), (120, 720)),
        ((204, 98), (250, 180)),
        *((dpi, (120, 180)) for dpi in [(300, 299), (204, 196), (1, 300), (300, 0), (0, 0)]),
    ],
)
def test_the_coarser_axis_is_enlarged_if_the_tags_are_credible(read, format, dpi, shape):
    assert read(saved(format, dpi=dpi)).shape == shape


def test_ratios_without_a_unit_count():
    png, chunk = saved("PNG"), b"pHYs" + (2).to_bytes(4) + (1).to_bytes(4) + b"\0"
    jpeg = saved("JPEG")
    for content in (
        png[:33] + (9).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + png[33:],
        jpeg[:13] + b"\0\0\2\0\1" + jpeg[18:],
        saved("TIFF", resolution_unit=1, x_resolution=2, y_resolution=1),
    ):
        assert decoded(content).shape == (240, 180)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_resolutions_are_those_of_the_stored_axes(format, orientation):
    exif = exif_of({ORIENTATION: orientation, X_RESOLUTION: 200, Y_RESOLUTION: 100})
    truth = Image.fromarray(PAGE).resize((180, 240), Image.Resampling.BILINEAR)
    truth.info["exif"] = exif
    content = saved(format, exif=exif, **({} if format == "TIFF" else {"quality": 98}))
    for read in decoded, opened:
        assert_close(read(content), np.asarray(ImageOps.exif_transpose(truth)))


def test_each_frame_of_a_tiff_has_its_own_resolution():
    fine, untagged = Image.fromarray(PAGE), Image.fromarray(PAGE)
    fine.encoderinfo, untagged.encoderinfo = {"dpi": (200, 400)}, {"dpi": None}
    content = saved("TIFF", dpi=(200, 100), save_all=True, append_images=[untagged, fine])
    shapes = [page.shape for page in decode_pages(content, "fax.tif")]
    assert shapes == [(240, 180), (120, 180), (120, 360)]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_a_malformed_exif_block_costs_no_page_and_gives_no_warning(format):
    exif = exif_of({X_RESOLUTION: 72, 0x0128: 3, 0x010F: "A scanner's maker"})
    content = heic(exif=exif) if format == "HEIF" else saved(format, exif=exif)
    good, block, rng = decoded(content), exif[6:], random.Random(0)
    start = content.index(block)
    blocks = [bytes(len(block)), *(block[:n].ljust(len(block), b"\xff") for n in range(0, 40, 2))]
    for _ in range(100):
        blocks.append(bytes(rng.randrange(9, 256) if rng.random() < 0.1 else b for b in block))
    for bad in blocks:
        broken = content[:start] + bad + content[start + len(bad) :]
        if format == "PNG":  # which has a checksum
            broken = saved(format, exif=bad)
        with warnings.catch_warnings(record=True, action="always") as shown:
            np.testing.assert_array_equal(decoded(broken), good)
            if format in ("PNG", "WEBP"):
                assert_close(opened(broken), good)
        assert shown == []


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_heic_and_avif_are_turned_exactly_once(format, orientation):
    truth = Image.fromarray(PAGE)
    truth.info["exif"] = exif = exif_of({ORIENTATION: orientation})
    colour = np.dstack([PAGE] * 3)
    content = heic(colour, exif=exif) if format == "HEIF" else saved(format, exif=exif, quality=98)
    assert_close(decoded(content), np.asarray(ImageOps.exif_transpose(truth)))


def test_other_formats_need_no_heif_plugin():
    code = (
        "import sys; sys.modules['pillow_heif'] = None\n"
        "from hwgender_torch.data.decode import decode_pages\n"
        "print(next(decode_pages(sys.stdin.buffer.read(), 'a.png')).shape)"
    )
    shown = subprocess.check_output([sys.executable, "-c", code], input=saved("PNG"))
    assert shown.strip() == b"(120, 180)"
