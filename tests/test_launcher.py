"""The `run` script, with mock interpreters and a mock uv as the only ones on PATH."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="`run` is a bash script")

SYSTEM_COMMANDS = (
    "bash",
    "cat",
    "chmod",
    "cmp",
    "cp",
    "dirname",
    "grep",
    "mkdir",
    "mktemp",
    "rm",
    "tr",
    "uname",
)
MOCK_PYTHON = r"""#!/bin/sh
version=VERSION
prefix=${0%/bin/*}
for last_argument; do :; done
case "$*" in
*version_info*) [ "$last_argument" = $version ] && echo "$0" ;;
*RECORD*) [ ! -e "$prefix/damaged" ] ;;
"-m venv "*)
  echo "venv $version" >>"$HOME/log"
  mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && echo "#!$3/bin/python" >"$3/bin/pip" ;;
"-m pip install "*" uv")
  echo "pip uv" >>"$HOME/log"
  mkdir -p "$8/bin" && cp "$HOME/uv" "$8/bin/uv" ;;
"-m pip install "*)
  echo "pip $last_argument" >>"$HOME/log"
  [ ! -e "$HOME/offline" ] || exit 1
  mkdir -p "$prefix/lib/python$version/site-packages/numpy"
  printf '#!/bin/sh\necho %s "$#" "$@"\n' $version >"$prefix/bin/nnviz" && chmod +x "$prefix/bin/nnviz" ;;
"-m pytest"*) echo "$@" ;;
esac
"""
MOCK_UV = r"""#!/bin/sh
case "$*" in
"python find"*) [ -e "$HOME/downloaded" ] && echo "$HOME/managed/bin/python" ;;
"python install"*) [ ! -e "$HOME/offline" ] && echo "uv $3" >>"$HOME/log" && : >"$HOME/downloaded" ;;
esac
"""


def write_executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@dataclass
class MockMachine:
    home: Path
    checkout: Path

    def install_python(self, relative_path, version):
        write_executable(self.home / relative_path, MOCK_PYTHON.replace("VERSION", version))

    def run_launcher(self, *arguments):
        """Return the completed process and the installation steps that it performed."""
        log_path = self.home / "log"
        log_path.write_text("")
        environment = {"HOME": str(self.home), "PATH": str(self.home / "bin")}
        command = [self.home / "bin/bash", self.checkout / "run", *arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        return result, log_path.read_text().splitlines()

    def assert_launch(self, expected_steps):
        result, steps = self.run_launcher("data", "my file.csv")
        assert (result.stdout, steps) == ("3.14 2 data my file.csv\n", expected_steps), result.stderr


@pytest.fixture
def machine(tmp_path):
    """Return a mock machine whose only interpreter on PATH is python3, version 3.15."""
    machine = MockMachine(tmp_path, tmp_path / "my checkout")
    machine.checkout.mkdir()
    for name in ("run", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[1] / name, machine.checkout)
    (machine.checkout / ".python-version").write_text("3.14\n")
    machine.install_python("bin/python3", "3.15")
    machine.install_python("managed/bin/python", "3.14")
    write_executable(tmp_path / "uv", MOCK_UV)
    for name in SYSTEM_COMMANDS:
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return machine


@pytest.fixture
def installed_machine(machine):
    machine.install_python("bin/python3.14", "3.14")
    machine.assert_launch(["venv 3.14", "pip ."])
    return machine


def test_second_launch_installs_nothing(installed_machine):
    installed_machine.assert_launch([])
    assert installed_machine.run_launcher()[0].stdout == "3.14 0\n"


def test_failing_shim_is_skipped(machine):
    write_executable(machine.home / "bin/python3.14", "#!/bin/sh\nexit 127\n")
    machine.install_python(".pyenv/versions/3.14.2/bin/python", "3.14")
    machine.assert_launch(["venv 3.14", "pip ."])


def test_missing_python_comes_from_uv(machine):
    shutil.copy(machine.home / "uv", machine.home / "bin")
    machine.assert_launch(["uv 3.14", "venv 3.14", "pip ."])


def test_missing_uv_comes_from_pip(machine):
    machine.assert_launch(["pip uv", "uv 3.14", "venv 3.14", "pip ."])


def test_failed_download_names_cause_and_remedy(machine):
    (machine.home / "offline").touch()
    result, _steps = machine.run_launcher()
    assert result.returncode == 2
    assert "could not be downloaded" in result.stderr and "install Python 3.14" in result.stderr
    assert not (machine.checkout / ".venv").exists()


def test_interrupted_installation_is_resumed(machine):
    machine.install_python("bin/python3.14", "3.14")
    (machine.home / "offline").touch()
    result, _steps = machine.run_launcher()
    assert result.returncode == 2 and "pip could not install nnviz" in result.stderr
    (machine.home / "offline").unlink()
    machine.assert_launch(["pip ."])


def test_venv_of_another_version_is_recreated(installed_machine):
    installed_machine.install_python("my checkout/.venv/bin/python", "3.15")
    installed_machine.assert_launch(["venv 3.14", "pip ."])


def test_venv_of_a_moved_checkout_is_recreated(installed_machine):
    installed_machine.checkout = installed_machine.checkout.rename(installed_machine.home / "moved")
    installed_machine.assert_launch(["venv 3.14", "pip ."])


@pytest.mark.parametrize("is_damaged", [False, True])
def test_missing_package_is_installed(installed_machine, is_damaged):
    venv = installed_machine.checkout / ".venv"
    (venv / "lib/python3.14/site-packages/numpy").rmdir()
    if is_damaged:
        (venv / "damaged").touch()
    installed_machine.assert_launch(["venv 3.14", "pip ."] if is_damaged else ["pip ."])


def test_changed_pyproject_is_installed(installed_machine):
    (installed_machine.checkout / "pyproject.toml").write_text("[project]\n")
    installed_machine.assert_launch(["pip ."])


def test_test_extra_is_installed_once(installed_machine):
    result, steps = installed_machine.run_launcher("test", "-q")
    assert (result.stdout, steps) == ("-m pytest -q\n", ["pip .[test]"])
    assert installed_machine.run_launcher("test")[1] == []
    installed_machine.assert_launch([])
