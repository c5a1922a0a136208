"""`scripts/need` and the Dockerfile's model step, with stand-ins for the programs they call."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def programs(tmp_path):
    """The whole PATH, so that nothing real is installed or stopped."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("sh", "dirname", "grep", "env", "cp"):
        (folder / name).symlink_to(shutil.which(name))
    return folder


def stand_in(folder, name, then=""):
    (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{folder}/calls"\n{then}\n')
    (folder / name).chmod(0o755)


def need_redis(programs, *, installed_by_the_user):
    stand_in(programs, "id", "echo 0")
    stand_in(programs, "packaged", "echo v=7.0.15")
    stand_in(programs, "apt-get", f'cp "{programs}/packaged" "{programs}/redis-server"')
    stand_in(programs, "dpkg-query", "echo install ok installed" if installed_by_the_user else "")
    for name in ("service", "update-rc.d"):
        stand_in(programs, name)
    (programs.parent / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/need", programs.parent / "scripts")
    done = subprocess.run([script, "redis"], env={"PATH": str(programs)}, capture_output=True)
    return done.returncode, (programs / "calls").read_text().splitlines()


def test_a_server_that_apt_starts_is_stopped_and_stays_off(programs):
    status, calls = need_redis(programs, installed_by_the_user=False)
    assert status == 0
    assert {"service redis-server stop", "update-rc.d redis-server disable"} <= set(calls)


def test_a_server_that_the_user_installed_is_left_alone(programs):
    _, calls = need_redis(programs, installed_by_the_user=True)
    assert [call for call in calls if call.startswith(("apt-get", "service", "update-rc"))] == []


@pytest.mark.parametrize(("mirror", "seen"), [("http://mirror", "http://mirror"), ("", "none")])
def test_the_image_is_built_with_the_mirror_and_never_with_an_empty_one(programs, mirror, seen):
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    (step,) = re.findall(r"^RUN (.* model prepare .*)", dockerfile, re.MULTILINE)
    stand_in(programs, "turnstream", 'echo "${HF_ENDPOINT-none}"')
    step = step.replace("/opt/turnstream/bin", str(programs))
    done = subprocess.run(step, shell=True, env={"HF_ENDPOINT": mirror}, capture_output=True)
    assert done.stdout.decode().strip() == seen
