"""Installs the stack into a folder, with a copy of each library that it needs beyond glibc, and their licences.

Usage: bundle.py BUILD PREFIX STACK_DIR TREE COMMAND BUNDLED_COMMAND

The copies stay shared libraries, which users can replace as the LGPL of elfutils demands. They get names of their own,
so that a program which has another release of one of them keeps it.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LICENCES = Path("share/doc/doorbell/licenses")
GLIBC = re.compile(r"(ld-linux|lib(c|m|mvec|dl|pthread|rt)\.so)")
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.-]*\w")

# Two copies of one of these in a process would be two stacks. `doorbell run` gives a program that opens a link name the
# library itself.
SINGLE = ("libcuda.so", "libcudart.so", "libcupti.so")

NOTICE = """\
The libraries in {folder} are copies of those below. Only their names and the paths by which they find each other have
been changed, with patchelf. They are linked dynamically, so each can be replaced by another build of it.

Each one's licence is in the file named for its package, with the texts that it refers to beside it. For its complete
source, run `apt-get source SOURCE=VERSION` on {system}.

"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def install(build: Path, prefix: Path, tree: Path) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir()  # it is itself installed, and empty so far
    with tempfile.TemporaryDirectory() as staged:
        subprocess.check_call(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", staged])
        shutil.copytree(staged / prefix.relative_to("/"), tree, symlinks=True, dirs_exist_ok=True)


def replace_links(tree: Path) -> None:
    """A wheel can hold no symbolic link."""
    for link in [path for path in tree.rglob("*") if path.is_symlink()]:
        target = link.resolve()
        link.unlink()
        if link.name in SINGLE:
            link.write_text(f"INPUT({target.name})\n")  # a script for the linker
        else:
            shutil.copy(target, link)


def binaries(tree: Path) -> list[Path]:
    return [path for path in sorted(tree.rglob("*")) if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]


def package_of(library: Path) -> str | None:
    """Debian may know a library by its path in /usr/lib or in /lib."""
    if not shutil.which("dpkg-query"):
        return None
    paths = [str(library), str(library).removeprefix("/usr")]
    found = subprocess.run(["dpkg-query", "--search", *paths], capture_output=True, text=True).stdout
    return found.partition(":")[0] or None


def outside_libraries(own: list[Path]) -> dict[str, Path]:
    """All that the binaries need, directly or not, by the name that they need it under."""
    names = {path.name for path in own}
    listing = "\n".join(subprocess.run(["ldd", path], capture_output=True, text=True).stdout for path in own)
    return {
        name: Path(path).resolve()
        for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)
        if name not in names and not GLIBC.match(name)
    }


def copy_licence(package: str, folder: Path) -> None:
    terms = Path("/usr/share/doc", package, "copyright")
    shutil.copy(terms, folder / package)
    for text in map(Path, set(COMMON_LICENCE.findall(terms.read_text(errors="replace")))):
        if text.exists():
            shutil.copy(text, folder)
    if "LGPL" in terms.read_text(errors="replace"):  # version 3 of it is written as additions to the GPL
        for name in "LGPL-3", "GPL-3":
            shutil.copy(Path("/usr/share/common-licenses", name), folder)


def relink(binary: Path, names: dict[str, str], folder: Path) -> None:
    needed = [name for name in output_of("patchelf", "--print-needed", binary).split() if name in names]
    if not needed:
        return
    for name in needed:
        subprocess.check_call(["patchelf", "--replace-needed", name, names[name], binary])
    paths = [output_of("patchelf", "--print-rpath", binary), f"$ORIGIN/{os.path.relpath(folder, binary.parent)}"]
    subprocess.check_call(["patchelf", "--set-rpath", ":".join(filter(None, paths)), binary])


def bundle(tree: Path, folder: Path) -> None:
    libraries = outside_libraries(binaries(tree))
    packages = {name: package for name, path in libraries.items() if (package := package_of(path))}
    if unknown := libraries.keys() - packages.keys():
        print(f"This wheel bundles nothing and serves only this machine: no Debian package has {', '.join(unknown)}.")
        return

    folder.mkdir()
    names = {name: name.replace("lib", "libdoorbell-", 1) for name in libraries}
    system = output_of("sh", "-c", '. /etc/os-release && echo "$PRETTY_NAME"')
    notice = NOTICE.format(folder=folder.relative_to(tree), system=system)
    for name, path in sorted(libraries.items()):
        shutil.copy(path, folder / names[name])
        subprocess.check_call(["patchelf", "--set-soname", names[name], folder / names[name]])
        copy_licence(packages[name], tree / LICENCES)
        source = output_of("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}\n", packages[name])
        notice += f"{names[name]}: {name} of the package {packages[name]}, from the source {source.split()[0]}\n"
    (tree / LICENCES / "BUNDLED").write_text(notice)
    for binary in binaries(tree):
        relink(binary, names, folder)


def main() -> None:
    build, prefix, stack_dir, tree, command, bundled_command = map(Path, sys.argv[1:])
    shutil.copy(command, bundled_command)  # Meson installs this too, so it must be there
    install(build, prefix, tree)
    replace_links(tree)
    (tree / LICENCES).mkdir(parents=True)
    shutil.copy(Path(__file__).parent.parent / "LICENSE", tree / LICENCES / "doorbell")
    bundle(tree, tree / stack_dir / "bundled")
    (tree / "bin/doorbell").replace(bundled_command)


if __name__ == "__main__":
    main()
