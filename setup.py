"""Writes the character table, and compiles each module that starts with `# cython:`."""

import compileall
import multiprocessing
import os
import runpy
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add would make compiled and interpreted scores differ in the last bits.
FLAGS = [] if os.name == "nt" else ["-g0", "-ffp-contract=off", "-fno-math-errno"]
if FLAGS and "-O" not in os.environ.get("CFLAGS", ""):
    FLAGS.append("-O3")

generator = Path("tools/character_table.py")
table = Path("src/bayesift/tokens/characters.bin")
if not table.exists() or table.stat().st_mtime < generator.stat().st_mtime:
    table.write_bytes(runpy.run_path(str(generator))["build"]())

# An editable install gets no bytecode from pip, and compiling at each start would double its time.
compileall.compile_dir("src", quiet=1)

sources = [
    path for path in sorted(Path("src").rglob("*.py")) if path.read_bytes().startswith(b"# cython:")
]
extensions = cythonize(
    [
        Extension(".".join(path.with_suffix("").parts[1:]), [str(path)], extra_compile_args=FLAGS)
        for path in sources
    ],
    build_dir="build/cython",
    language_level=3,
    # A worker that is not forked would run this file again.
    nthreads=(os.cpu_count() or 0) if multiprocessing.get_start_method() == "fork" else 0,
)
for extension in extensions:
    extension.optional = True  # without a compiler the same files run interpreted

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
