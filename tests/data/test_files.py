import io
import os
import random
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from hwgender_torch.config import DataConfig
from hwgender_torch.data.files import find_files, select_files
from hwgender_torch.errors import BrokenFileError, InputError
from tests.data.trees import make

MEMBERS = {f"in/{n}.jpg": random.Random(n).randbytes(700 + n) for n in range(30)}
ARCHIVES = ["a.zip", "a.tar", "a.tar.gz", "a.tgz", "a.tar.xz"]


def names(files):
    return [file.name for file in files]


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tgz", "gz").replace("tar", "")) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def test_pages_come_in_natural_order_without_the_clutter(tmp_path):
    pages = ["a/p2.JPG", "a/P10.tiff", "b c/כתב.png", "b c/خط.pdf", "x.HEIC"]
    clutter = ["._x.jpg", ".git/a.png", "__MACOSX/a/p2.JPG", "Thumbs.db", "notes.txt"]
    files = find_files(make(tmp_path, *clutter, *reversed(pages)))
    assert names(files) == pages
    assert [file.read().decode() for file in files] == pages


def test_one_file_is_named_by_itself(tmp_path):
    (file,) = find_files(make(tmp_path, "a/scan") / "a" / "scan")
    assert (file.name, file.read()) == ("scan", b"a/scan")


def test_a_runs_figures_are_not_pages(tmp_path):
    runs = ["out/config.yaml", "out/figures/roc.png", "sweep/results.csv", "sweep/figures/a.pdf"]
    pages = ["a.png", "mine/figures/b.png"]
    assert names(find_files(make(tmp_path, "config.yaml", *runs, *pages))) == pages


def test_links_are_followed_once(tmp_path):
    root = make(tmp_path, "root/a/1.png", "root/b/2.png", "store/3.png", "aside/4.png") / "root"
    links = {"a/up": "..", "a/above": "../..", "a/b": "../b", "b/a": "../a", "c": "../store"}
    for link, target in (links | {"self": "self", "gone.png": "nowhere"}).items():
        (root / link).symlink_to(target)
    files = find_files(root)
    assert names(files) == ["a/1.png", "b/2.png", "c/3.png", "gone.png"]
    with pytest.raises(BrokenFileError, match="No such file"):
        files[-1].read()


def test_an_unreadable_folder_is_reported(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):  # chmod would not stop root
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    make(tmp_path, "a.png", "locked/b.png")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        files = find_files(tmp_path)
    assert names(files) == ["a.png", "locked/"]
    with pytest.raises(BrokenFileError, match="folder cannot be read: Permission denied"):
        files[1].read()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems insist on Unicode names")
def test_a_name_that_is_not_utf8_can_be_written_and_read(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.png")).write_bytes(b"page")
    (file,) = find_files(tmp_path)
    assert (file.name, file.read()) == ("caf\\xe9.png", b"page")


def test_a_missing_or_empty_root_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        find_files(tmp_path / "nowhere")
    with pytest.raises(InputError, match="holds no images"):
        find_files(tmp_path)
    with pytest.raises(InputError, match=r"data\.root is not set"):
        select_files(DataConfig())


@pytest.mark.parametrize("name", ARCHIVES)
def test_archives_are_read_in_place_in_any_order(tmp_path, name):
    clutter = {"__MACOSX/in/._1.jpg": b"x", "in/notes.txt": b"x"}
    archive = pack(tmp_path / name, dict(reversed(MEMBERS.items())) | clutter)
    files = find_files(archive)
    assert names(files) == names(find_files(tmp_path)) == [f"{name}/{inner}" for inner in MEMBERS]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda file: file.read(), files)) == list(MEMBERS.values())
    assert list(tmp_path.iterdir()) == [archive]


def test_a_compressed_tar_is_inflated_once_for_all_its_pages(tmp_path, monkeypatch):
    files = find_files(pack(tmp_path / "a.tar.gz", MEMBERS))
    opened, real = [], tarfile.open
    monkeypatch.setattr(tarfile, "open", lambda path: opened.append(path) or real(path))
    assert [file.read() for file in reversed(files)] == [*reversed(MEMBERS.values())]
    assert len(opened) == 1


def test_no_room_for_a_compressed_tar_stops_the_run(tmp_path, monkeypatch):
    files = find_files(pack(tmp_path / "a.tar.gz", MEMBERS))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    with pytest.raises(InputError, match="TMPDIR") as raised:
        files[0].read()
    assert not isinstance(raised.value, BrokenFileError)


def test_links_in_a_tar_lead_to_their_pages(tmp_path):
    make(tmp_path, "in/a.png")
    (tmp_path / "in/b.png").hardlink_to(tmp_path / "in/a.png")
    (tmp_path / "in/c.png").symlink_to("a.png")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "in", "in")
    assert [file.read() for file in find_files(tmp_path / "a.tar")] == [b"in/a.png"] * 3


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("length", [0, 1536, 1600, 5000])
def test_a_cut_archive_is_reported(tmp_path, name, length):
    archive = pack(tmp_path / name, MEMBERS)
    archive.write_bytes(archive.read_bytes()[:length])
    (file,) = find_files(tmp_path)
    with pytest.raises(BrokenFileError, match="unreadable archive"):
        file.read()


def test_a_flipped_bit_in_a_compressed_tar_is_reported(tmp_path):
    archive = pack(tmp_path / "a.tar.gz", {"a.jpg": random.Random(0).randbytes(99_000)})
    content = bytearray(archive.read_bytes())
    content[50_000] ^= 1
    archive.write_bytes(content)
    (file,) = find_files(archive)
    with pytest.raises(BrokenFileError, match="unreadable archive: CRC"):
        file.read()


def test_a_damaged_zip_member_spares_the_rest(tmp_path):
    archive = pack(tmp_path / "a.zip", MEMBERS)
    content = archive.read_bytes()
    archive.write_bytes(content[:100] + bytes(8) + content[108:])
    first, second, *_ = find_files(archive)
    with pytest.raises(BrokenFileError, match="archive"):
        first.read()
    assert second.read() == MEMBERS["in/1.jpg"]


@pytest.mark.parametrize("name", ["a.png", "a.zip", "a.tar", "a.tar.gz"])
def test_the_stamp_changes_with_the_content(tmp_path, name):
    stamps = []
    for second, content in enumerate((b"one", b"two")):
        path = tmp_path / name
        path.write_bytes(content) if name == "a.png" else pack(path, {"a.png": content})
        os.utime(path, (second, second))
        (file,) = find_files(tmp_path)
        assert (file.read(), file.stamp) == (content, find_files(tmp_path)[0].stamp)
        stamps.append(file.stamp)
    assert stamps[0] != stamps[1]


@pytest.mark.parametrize(("name", "header"), [("list.csv", "Path\n"), ("list.txt", "")])
def test_a_table_of_paths(tmp_path, name, header):
    root = make(tmp_path, "r/a/1.png", "r/a/2.png", "r/unlisted.png", "far/3.png") / "r"
    pack(root / "a.zip", {"x.png": b"x", "y.png": b"y"})
    rows = [
        root / "a/2.png",
        "a\\1.png",
        tmp_path / "far/3.png",
        "a.zip/y.png",
        "./a/1.png",
        "z.png",
    ]
    (root / name).write_text(header + "\n".join(map(str, rows)))
    *files, missing = find_files(root / name)
    assert {file.name: file.read() for file in files} == {
        f"{tmp_path}/far/3.png": b"far/3.png",
        "a/1.png": b"r/a/1.png",
        "a/2.png": b"r/a/2.png",
        "a.zip/y.png": b"y",
    }
    with pytest.raises(BrokenFileError, match=f"missing.*row {7 if header else 6}"):
        missing.read()


def test_select_files_takes_a_label_tables_rows(tmp_path):
    make(tmp_path, "a/1.png", "a/2.png", "a/3.png")
    table = tmp_path / "labels.csv"
    table.write_text("path\n3.png\na/1.png\na/4.png\n")
    files = select_files(DataConfig(str(tmp_path), str(table)))
    assert names(files) == ["a/1.png", "a/3.png", "a/4.png"]
    with pytest.raises(BrokenFileError, match=r"missing.*row 4"):
        files[2].read()
    assert names(select_files(DataConfig(str(tmp_path)))) == ["a/1.png", "a/2.png", "a/3.png"]


def test_finding_and_decoding_import_nothing_heavy():
    code = (
        "import sys, hwgender_torch.data.files, hwgender_torch.data.decode;"
        "print(*{'pandas', 'torch', 'openpyxl', 'pypdfium2', 'cv2'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
