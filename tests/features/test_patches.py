import numpy as np
import torch

from hwgender_torch.features import Patches
from hwgender_torch.ops.ink import ink_tiles


def inked_corners():
    """A 48 x 64 block of 16-pixel tiles, within margins, with ink in three of its corners."""
    page = np.full((100, 120), 255, np.uint8)
    page[10:26, 20:36], page[10:26, 68:84], page[42:58, 68:84] = 0, 10, 20
    return page


def test_tiles_are_the_inked_ones_in_reading_order():
    page = inked_corners()
    page[30, 40] = 0  # A speck does not earn a tile.
    expected = np.stack([np.full((16, 16), level) for level in (0, 10, 20)])
    np.testing.assert_array_equal(ink_tiles(page, 16, 1), expected)
    np.testing.assert_array_equal(ink_tiles(page.repeat(2, 0).repeat(2, 1), 16, 0.5), expected)


def test_small_writing_is_padded_not_stretched():
    (tile,) = ink_tiles(np.zeros((4, 10), np.uint8), 16, 1)
    assert (tile == 0).sum() == 40 and (tile[:4, :10] == 0).all()


def test_strokes_that_fade_when_shrunk_still_count():
    page = np.full((64, 64), 255, np.uint8)
    page[::9] = 100
    assert ink_tiles(page, 16, 0.25).shape == (1, 16, 16)


def test_patches_repeat_or_thin_out_evenly(device):
    page = torch.from_numpy(inked_corners()).to(device)
    for count, levels in [(6, [0, 0, 10, 10, 20, 20]), (2, [0, 20]), (1, [10])]:
        descriptor = Patches(count, 16, 1)
        rows = descriptor([page, torch.full_like(page, 255)])
        assert rows.dtype == torch.uint8 and rows.device == page.device
        assert rows.shape == (2, len(descriptor.feature_names))
        assert rows[0].view(count, -1)[:, 0].tolist() == levels
        assert (rows[1] == 255).all()
