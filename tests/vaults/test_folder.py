import os

import pytest

from hived.config import Settings
from hived.domain.errors import InvalidArgument
from hived.vaults.access import Rules
from hived.vaults.source import FetchFailed
from hived.vaults.sources import folder, kinds, notes
from tests.vaults.fetches import texts


@pytest.fixture
def root(tmp_path):
    write(tmp_path, {"root/notes/a.md": "A", "root/shared.md": "shared", "root-2/secret.md": "secret"})
    return tmp_path / "root"


def write(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)


def access(root, org="acme"):
    return Rules(Settings(vault_root=[f"acme={root}"])).access(org)


async def read(root, reference="notes", org="acme"):
    pointer = kinds.locate("folder", str(reference), "", access(root, org))
    await kinds.admit(pointer, access(root, org))
    return await kinds.fetch(pointer, access(root, org))


async def test_notes_are_read_top_first_and_hidden_ones_and_attachments_are_not(root):
    files = {"Z.MD": "\ufeffZ\r\nz", "Deep/b c.txt": "B", "pic.png": b"\0", "empty.md": ""}
    write(root / "notes", {**files, ".obsidian/x.md": "x", ".git/y.txt": "y", "Deep/.trash/z.md": "z", ".n.md": "n"})
    copy = await read(root)
    assert list(texts(copy).items()) == [("Z.MD", "Z\nz"), ("a.md", "A"), ("Deep/b c.txt", "B")]
    assert copy.warnings == ()


async def test_links_are_followed_only_to_what_is_under_the_root_and_not_hidden(root):
    write(root, {".private/p.md": "secret"})
    links = {"in.md": "../shared.md", "loop": ".", "self.md": "self.md", "hidden.md": "../.private/p.md"}
    for name, target in {**links, "out.md": "../../root-2/secret.md", "out": "../../root-2"}.items():
        (root / "notes" / name).symlink_to(target)
    copy = await read(root)
    assert texts(copy) == {"a.md": "A", "in.md": "shared"}
    assert {warning.split(":")[0] for warning in copy.warnings} == {"hidden.md", "out", "out.md", "self.md"}


async def test_a_link_swapped_in_after_the_check_is_not_followed(root, monkeypatch):
    write(root, {"notes/sub/secret.md": "harmless"})
    read_beneath = folder._read_beneath

    def swap_then_read(top, real, limit):
        if real.name == "secret.md":
            (root / "notes/sub").rename(root / "moved")
            (root / "notes/sub").symlink_to(root.parent / "root-2")
        return read_beneath(top, real, limit)

    monkeypatch.setattr(folder, "_read_beneath", swap_then_read)
    assert texts(await read(root)) == {"a.md": "A"}


async def test_a_folder_outside_the_root_is_refused_alike_whether_or_not_it_exists(root):
    (root / "door").symlink_to(root.parent / "root-2")
    (root / ".git").mkdir()
    messages = set()
    attempts = [(reference, "acme") for reference in ("../root-2", root.parent / "absent", "door", ".git")]
    for reference, org in [*attempts, (root / "notes", "beta")]:
        with pytest.raises(InvalidArgument, match="--vault-root") as error:
            await read(root, reference, org)
        messages.add(str(error.value))
    assert len(messages) == 1


@pytest.mark.parametrize("reference", ["absent", "shared.md", "x" * 300])
async def test_only_a_directory_can_be_added(root, reference):
    with pytest.raises(InvalidArgument, match="no such directory"):
        await read(root, reference)


async def test_a_note_that_cannot_be_read_is_named_and_the_rest_are_kept(root):
    write(root / "notes", {"wide.md": "wide".encode("utf-16"), "latin.md": "café noir".encode("latin-1")})
    write(root / "notes", {"huge.md": "a" * 4_000_001, os.fsdecode(b"odd\xff\n.md"): "odd"})
    os.mkfifo(root / "notes/pipe.md")
    copy = await read(root)
    assert set(texts(copy)) == {"a.md", "latin.md", "odd\ufffd .md"}
    warnings = dict(warning.split(": ", 1) for warning in copy.warnings)
    causes = {"wide.md": "UTF-16", "latin.md": "UTF-8", "huge.md": "longer than", "pipe.md": "regular file"}
    assert warnings.keys() == causes.keys()
    assert all(cause in warnings[name] for name, cause in causes.items())


async def test_a_folder_past_the_limit_or_without_notes_fails(root, monkeypatch):
    (root / "bare").mkdir()
    with pytest.raises(FetchFailed, match="no readable notes"):
        await read(root, "bare")
    monkeypatch.setattr(notes, "MAX_NOTES", 1)
    with pytest.raises(FetchFailed, match="Add a part of it"):
        await read(root, root)


async def test_a_copy_depends_on_its_root(root):
    grants = (await read(root)).grants
    assert access(root).still_grants(grants)
    assert not access(root.parent / "root-2").still_grants(grants)
    assert not access(root, "beta").still_grants(grants)
