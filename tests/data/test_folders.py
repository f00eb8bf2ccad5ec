import zipfile

import pytest

from hwgender_torch.config import DataConfig
from hwgender_torch.data.corpus import load_corpus
from hwgender_torch.errors import InputError
from tests.data.trees import column, make


def load(root, names, **settings):
    return load_corpus(DataConfig(str(make(root, *names)), **settings))


@pytest.mark.parametrize(
    "labels",
    [
        {"female/1.jpg": "female", "male/1.jpg": "male", "loose.jpg": None},
        {"Females/Females/1.jpg": "female", "Males/Males/1.jpg": "male", "Unspecified/1.jpg": None},
        {"F/1.jpg": "female", "m/1.jpg": "male", "unknown/1.jpg": None},
        {"set/arabic/Women/1.jpg": "female", "set/english/MEN /1.jpg": "male", "misc/1.jpg": None},
        {"female/M/1.jpg": "female", "male/F/1.jpg": "male"},
        {"male/1.jpg": "male"},
    ],
)
def test_gender_folders(tmp_path, labels):
    corpus = load(tmp_path, labels)
    assert column(corpus, "label") == labels
    assert (corpus.target, corpus.layout, corpus.synthetic) == ("gender", "folders", False)
    assert [file.name for file in corpus.files] == list(corpus.table["path"])


@pytest.mark.parametrize(
    "labels",
    [
        {"left/1.jpg": "left", "right/a/1.jpg": "right", "unknown/1.jpg": None, "1.jpg": None},
        {"all/train/0/1.jpg": "0", "all/train/1/1.jpg": "1", "all/test/1.jpg": None},
        {"train/NA/1.jpg": "NA", "train/None/1.jpg": "None"},
        {"train/round/1.jpg": "round", "train/round/2.jpg": "round", "test/Round/1.jpg": "round"},
        {f"{letter}/1.jpg": letter for letter in "ABCFM"},
    ],
)
def test_other_classes_are_not_called_gender(tmp_path, labels):
    corpus = load(tmp_path, labels)
    assert (column(corpus, "label"), corpus.target) == (labels, "class")
    assert load(tmp_path, labels, target="hand").target == "hand"


def test_split_folders_above_or_below_the_classes(tmp_path):
    splits = {
        "Train/female/1.jpg": "train",
        "val/male/1.jpg": "valid",
        "VALIDATION/male/1.jpg": "valid",
        "male/test/1.jpg": "test",
        "test_set/male/1.jpg": "test",
        "male/1.jpg": None,
    }
    corpus = load(tmp_path, splits)
    assert column(corpus, "split") == splits
    assert set(corpus.table["label"]) == {"female", "male"}


def test_archives_count_as_folders(tmp_path):
    for name, member in [("female.zip", "1.jpg"), ("test.zip", "male/1.jpg")]:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "")
    table = load(tmp_path, []).table
    assert table[["label", "split"]].values.tolist() == [["female", None], ["male", "test"]]


def test_folders_inside_the_classes_stay_together(tmp_path):
    groups = {f"{'FM'[n % 2]}/w{n}/{page}.jpg": f"w{n}" for n in range(6) for page in (1, 2)}
    assert column(load(tmp_path / "writers", groups), "group") == groups
    scripts = [f"{gender}/{script}/1.jpg" for gender in "FM" for script in ("arabic", "english")]
    assert load(tmp_path / "scripts", scripts).table["group"].isna().all()


def test_quwi_names_in_class_folders_give_the_writer_alone(tmp_path):
    writers = {"F/0001_1.jpg": "1", "F/0001_2.jpg": "1", "M/0300_1.jpg": "300"}
    corpus = load(tmp_path, writers)
    assert column(corpus, "writer") == writers
    assert corpus.table[["split", "script"]].isna().all(axis=None)
    restarted = load(tmp_path, ["M/0001_1.jpg"]).table
    assert restarted["writer"].isna().all()
    assert list(restarted["group"]) == ["1", "1", "1", "300"]


def test_pages_without_classes_or_in_both_are_refused(tmp_path):
    with pytest.raises(InputError, match="have no labels"):
        load(tmp_path, ["1.jpg", "train/2.jpg"])
    with pytest.raises(InputError, match="Males/female is under both"):
        load(tmp_path, ["Males/female/1.jpg"])


def test_quwis_batch_folders_are_not_classes(tmp_path):
    with pytest.raises(InputError, match="have no labels"):
        load(tmp_path / "quwi", ["1_50/0001_1.jpg", "51_100/0051_1.jpg"])
    ages = load(tmp_path / "ages", ["18_25/0001_1.jpg", "26_40/0030_1.jpg"])
    assert list(ages.table["label"]) == ["18_25", "26_40"]


def test_names_stand_in_for_files(tmp_path):
    corpus = load_corpus(DataConfig(str(tmp_path)), names=["M/2.jpg", "F/1.jpg"])
    assert (corpus.files, list(corpus.table["label"])) == ([], ["male", "female"])


def test_the_real_class_folders(hhd):
    table = load_corpus(DataConfig(str(hhd / "hhd_gender"))).table
    assert table["label"].value_counts().to_dict() == {"female": 316, "male": 316}
    assert set(table["split"]) == {"train", "valid"}
