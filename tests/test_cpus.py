"""The number of cores follows the container's quota."""

import pytest

from hived.cpus import cores


@pytest.mark.parametrize(
    ("cgroup", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "400000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 4),
        ("3:cpu,cpuacct:/docker/a1", {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        (None, {}, 64),
    ],
)
def test_the_quota_bounds_the_cores(tmp_path, monkeypatch, cgroup, files, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    written = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (written | ({"proc/self/cgroup": cgroup} if cgroup else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores(tmp_path) == expected
