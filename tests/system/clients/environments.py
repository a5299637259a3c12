"""Folders of packages from conda-forge and PyPI, kept between runs."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

# The system's Python may be too old for a client's newest release, and the newest Python too new for its wheels.
PYTHON = ["python=3.13", "pip"]
# conda offers CUDA builds only if it finds a driver that is new enough.
ANY_DRIVER = {"CONDA_OVERRIDE_CUDA": "99"}


@dataclass
class Environment:
    name: str
    conda: list[str] = field(default_factory=list)
    pypi: list[str] = field(default_factory=list)
    prefix: Path = Path()

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    def micromamba(self, *arguments: str) -> None:
        options = ["--yes", "--quiet", "--prefix", str(self.prefix), "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", *arguments, *options], env=os.environ | ANY_DRIVER, check=True)

    def install(self, cache: Path, updates: bool) -> None:
        """The list of packages is written last, so that an interrupted installation starts again."""
        self.prefix = cache / self.name
        record, wanted = self.prefix / "packages", " ".join(PYTHON + self.conda + self.pypi)
        is_there = record.exists() and record.read_text() == wanted
        if is_there and not updates:
            return
        print(f"{'Updating' if is_there else 'Installing'} {self.prefix}", flush=True)
        if not is_there or self.conda:
            shutil.rmtree(self.prefix, ignore_errors=True)
            self.micromamba("create", *PYTHON, *self.conda)
        if self.pypi:
            pip = [str(self.python), "-m", "pip", "install", "--quiet", "--no-cache-dir", "--root-user-action=ignore"]
            subprocess.run([*pip, "--upgrade", "--upgrade-strategy=eager", *self.pypi], check=True)
        record.write_text(wanted)

    def version_of(self, package: str) -> str:
        for record in self.prefix.glob(f"conda-meta/{package}-[0-9]*.json"):
            return record.name.rsplit("-", 2)[1]
        code = f"import importlib.metadata as m; print(m.version({package!r}))"
        return subprocess.check_output([self.python, "-c", code], text=True).strip()

    def nvidia_folders(self) -> list[Path]:
        """Each holds bin, include and lib for some of NVIDIA's wheels."""
        return sorted({path.resolve() for path in self.prefix.glob("lib/python*/site-packages/nvidia/*")})

    def variables(self) -> dict[str, str]:
        """They put its programs and libraries before those of an installed toolkit."""
        return {
            "PATH": f"{self.prefix / 'bin'}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": ":".join(str(folder / "lib") for folder in self.nvidia_folders()),
        }
