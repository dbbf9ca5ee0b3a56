"""Writes the character table, and compiles each module that starts with `# cython:`."""

import compileall
import multiprocessing
import os
import runpy
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Cython's own support code goes in this one module. A copy in each would double the build's time.
SHARED = "bayesift._cython"
GENERATED = Path("build/cython")

# Fused multiply-add would make compiled and interpreted scores differ in the last bits.
FLAGS = [] if os.name == "nt" else ["-g0", "-w", "-ffp-contract=off", "-fno-math-errno"]
if FLAGS and "-O" not in os.environ.get("CFLAGS", ""):
    FLAGS += ["-O2", "-ftree-vectorize"]


def is_outdated(made, source):
    return not made.exists() or made.stat().st_mtime < Path(source).stat().st_mtime


class BuildExtensions(build_ext):
    def run(self):
        self.parallel = os.cpu_count()  # as an option of `setup`, it is lost under pip
        if self.editable_mode:  # keeps what is already compiled, where pip would start afresh
            self.build_lib, self.inplace = "src", False
        super().run()

    def build_extension(self, extension):
        if is_outdated(Path(self.get_ext_fullpath(extension.name)), extension.sources[0]):
            print(f"Compiling {extension.name}\n", end="", flush=True)  # threads keep lines whole
        super().build_extension(extension)


table = Path("src/bayesift/tokens/characters.bin")
if is_outdated(table, "tools/character_table.py"):
    table.write_bytes(runpy.run_path("tools/character_table.py")["build"]())

# An editable install gets no bytecode from pip, and compiling at each start would double its time.
compileall.compile_dir("src", quiet=1)

sources = {SHARED: []} | {
    ".".join(path.with_suffix("").parts[1:]): [str(path)]
    for path in sorted(Path("src").rglob("*.py"))
    if path.read_bytes().startswith(b"# cython:")
}

# Python prefers a compiled file to the source, even when the source is no longer compiled.
for root in (Path("src"), *Path("build").glob("lib*")):
    for binary in (*root.rglob("*.so"), *root.rglob("*.pyd")):
        folders = binary.relative_to(root).parent.parts
        if ".".join([*folders, binary.name.partition(".")[0]]) not in sources:
            binary.unlink()

extensions = cythonize(
    [Extension(name, files, extra_compile_args=FLAGS) for name, files in sources.items()],
    build_dir=str(GENERATED),
    force=is_outdated(GENERATED / "bayesift/_cython.c", __file__),
    shared_utility_qualified_name=SHARED,
    compiler_directives={"language_level": 3, "binding": False},
    # A worker that is not forked would run this file again.
    nthreads=(os.cpu_count() or 0) if multiprocessing.get_start_method() == "fork" else 0,
)
for extension in extensions:
    extension.optional = True  # without a compiler the same files run interpreted

setup(ext_modules=extensions, cmdclass={"build_ext": BuildExtensions})
