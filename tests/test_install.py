"""A wheel and a git URL install outside the checkout, and run with the declared dependencies alone.

Nothing is downloaded: each new environment gets links to the libraries that the requirements lead to.
`make test-install` downloads everything instead.
"""

import ast
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution, packages_distributions
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
INTEL_MAC = {"sys_platform": "darwin", "platform_system": "Darwin", "platform_machine": "x86_64"}


def run(*command, status=0, cwd=None, **environment):
    settings = os.environ | {name: str(value) for name, value in ({"PYTHONPATH": ""} | environment).items()}
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", cwd=cwd, env=settings)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def lend(requirements, folder, platform=None):
    """Link the installed libraries that the requirements lead to on a platform, and no others, into a folder."""
    waiting, seen = [(text, "") for text in requirements], set()
    while waiting:
        text, extra = waiting.pop()
        wanted = Requirement(text)
        if text in seen or (wanted.marker and not wanted.marker.evaluate({"extra": extra, **(platform or {})})):
            continue
        seen.add(text)
        library = distribution(wanted.name)
        waiting += [(each, extra) for each in library.requires or () for extra in ("", *wanted.extras)]
        for name in {line.split("/")[0].split(",")[0] for line in library.read_text("RECORD").splitlines()}:
            if name not in ("..", "__pycache__") and not (folder / name).exists():
                (folder / name).symlink_to(library.locate_file(name))


def contents(*folders):
    return {
        path.relative_to(folder): path.read_bytes()
        for folder in folders
        for path in folder.glob("cuefuse*/**/*")
        if path.is_file() and "__pycache__" not in path.parts and ".dist-info" not in str(path)
    }


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    """The wheel, built from the sdist; and the git URL, with only the libraries that an Intel Mac would get."""
    folder = tmp_path_factory.mktemp("install")
    source, tools = folder / "source", folder / "tools"
    for name in ("engine", "plugins"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run(*git, *command, cwd=source)
    build = [sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"]
    run(*build, "sdist", cwd=source)
    run("tar", "xf", next(folder.glob("*.tar.gz")), cwd=folder)
    run(*build, "wheel", cwd=folder / f"cuefuse-{PROJECT['version']}")
    tools.mkdir()
    lend(["hatchling", "pip"], tools)

    def install(name, what, platform=None):
        venv.create(home := folder / name, symlinks=True)
        site, scripts = (Path(sysconfig.get_path(part, "venv", {"base": home})) for part in ("purelib", "scripts"))
        offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--disable-pip-version-check"]
        run(scripts / "python", "-m", "pip", "install", *offline, what, PYTHONPATH=tools)
        lend(PROJECT["dependencies"], site, platform)
        (work := folder / f"{name}-work").mkdir()

        def cuefuse(*arguments, **options):
            # Text must not depend on the locale, which on Windows is rarely UTF-8.
            legacy = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
            return run(scripts / "cuefuse", *arguments, cwd=work, CUEFUSE_CACHE=folder / "cache", **legacy, **options)

        return SimpleNamespace(site=site, work=work, cuefuse=cuefuse)

    return SimpleNamespace(
        source=contents(source / "engine", source / "plugins"),
        wheel=install("wheel", next(folder.glob("*.whl"))),
        git=install("git", f"git+{source.as_uri()}", INTEL_MAC),
    )


def demo_auc(install):
    printed = install.cuefuse("demo", "--jobs", 0)
    assert "SYNTHETIC" in printed
    assert (install.work / re.search(r"^Report: (.+)", printed, re.M)[1]).is_file()
    return json.loads((install.work / "cuefuse-demo/results/metrics.json").read_bytes())["fused"]["auc"]


def test_every_file_ships(installs):
    assert Path("cuefuse_blob/skin_table.npy") in installs.source
    assert contents(installs.wheel.site) == installs.source
    assert contents(installs.git.site) == installs.source


def test_the_wheel_runs_the_demo(installs):
    assert demo_auc(installs.wheel) > 0.8
    assert "tcn-lstm" in (installs.wheel.work / "cuefuse-demo/results/report.html").read_text(encoding="utf-8")


def test_the_git_url_runs_the_demo_even_without_torch_and_a_network_says_what_it_lacks(installs):
    assert demo_auc(installs.git) > 0.8
    study = installs.git.work / "cuefuse-demo/network.toml"
    study.write_text('manifest = "manifest.csv"\n[modalities.v]\nkind = "speech"\ninput = "audio"', encoding="utf-8")
    refusal = installs.git.cuefuse("evaluate", study, status=2)
    assert "'torch'" in refusal
    assert "choose another classifier" in refusal


def test_serving_and_a_scheduler_name_their_extras(installs):
    cuefuse = installs.git.cuefuse
    assert "cuefuse[serve]" in cuefuse("serve", "model.cuefuse", status=2)
    (installs.git.work / "t.csv").write_text("id,x\na,1\n", encoding="utf-8")
    (installs.git.work / "m.csv").write_text("id,t\na,t.csv\n", encoding="utf-8")
    study = installs.git.work / "study.toml"
    study.write_text('manifest = "m.csv"\n[modalities.t]\nkind = "table"\ninput = "t"', encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert "cuefuse[dask]" in cuefuse("extract", study, "--scheduler", address, status=2)


def test_the_libraries_that_are_imported_are_those_that_are_declared():
    imported = set()
    for path in [*ROOT.glob("engine/**/*.py"), *ROOT.glob("plugins/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    # The plugin checks use pytest only when pytest runs them.
    modules = {name.split(".")[0] for name in imported} - sys.stdlib_module_names - {"pytest"}
    owners = packages_distributions()
    used = {canonicalize_name(owners.get(name, [name])[0]) for name in modules if not name.startswith("cuefuse")}
    optional = PROJECT["optional-dependencies"]
    extras = [text for extra in optional.keys() - {"dev", "docs"} for text in optional[extra]]
    used.add("python-multipart")  # Starlette imports it to parse a form.
    assert used == {canonicalize_name(Requirement(text).name) for text in PROJECT["dependencies"] + extras}
