"""Usage: python -m benchmarks CORPORA [NAME...]"""

import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

DEFAULT = ["recent", "speed", "accuracy"]


def main():
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit("name the folder of corpora: make bench CORPORA=FOLDER [ONLY='speed accuracy']")
    corpora = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        if archives := sorted(corpora.glob("*.tar.xz")):
            corpora = Path(scratch)
            for archive in archives:
                subprocess.run(["tar", "xf", archive, "-C", corpora], check=True)
        for name in sys.argv[2:] or DEFAULT:
            print(f"\n## {name}\n", flush=True)
            import_module(f"benchmarks.{name}").run(corpora)


if __name__ == "__main__":
    main()
