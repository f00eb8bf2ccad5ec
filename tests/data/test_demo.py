import numpy as np
import pytest

from hwgender_torch.config import DataConfig
from hwgender_torch.data.corpus import load_corpus
from hwgender_torch.data.demo import draw_page, write_demo
from hwgender_torch.errors import InputError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_seed_decides_every_byte(tmp_path):
    one, again, other = (
        contents(write_demo(tmp_path / name, writers=2, seed=seed))
        for name, seed in [("a", 0), ("b", 0), ("c", 1)]
    )
    assert one == again
    assert all(one[name] != other[name] for name in one if name.endswith(".jpg"))


def test_the_demo_never_overwrites_a_folder(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_demo(tmp_path, writers=2)
    assert contents(tmp_path) == {"labels.csv": b"mine"}


def test_without_a_root_the_corpus_is_the_demo():
    corpus = load_corpus(DataConfig())
    assert (corpus.synthetic, corpus.target) == (True, "style")
    assert corpus.table["label"].value_counts().to_dict() == {"angular": 120, "round": 120}
    assert set(corpus.table.groupby(["writer", "script", "text"]).size()) == {1}
    assert len({file.read() for file in corpus.files}) == 240


def test_a_written_demo_is_still_known_as_synthetic(demo_root):
    corpus = load_corpus(DataConfig(str(demo_root)))
    assert (corpus.synthetic, corpus.target, len(corpus.files)) == (True, "style", 64)


@pytest.mark.parametrize("shape", [(24, 24), (48, 300), (300, 48), (352, 512), (1100, 1500)])
def test_a_page_of_any_size_is_ink_on_paper(shape):
    for seed in range(4):
        page = draw_page(seed, *shape)
        assert (page.shape, page.dtype) == (shape, np.uint8)
        assert 0.003 < (page < 160).mean() < 0.25
