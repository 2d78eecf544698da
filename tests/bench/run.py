"""make bench: runs every bench_NAME.py here, or those named, and prints a table."""
import importlib
import os
import pathlib
import sys

HERE = pathlib.Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def main(names):
    if os.geteuid() != 0:
        sys.exit("The benchmarks measure through cgroups of their own: run them with sudo.")
    print("| measure | stacktop | peer | its figure | ratio |\n|---|---|---|---|---|")
    for name in names or sorted(path.stem[len("bench_"):] for path in HERE.glob("bench_*.py")):
        for measure, ours, peer, theirs, unit in importlib.import_module(f"bench_{name}").run():
            comparison = ("", "",
                          "") if theirs is None else (peer, figure(theirs),
                                                      f"{ours / theirs:.3f}" if theirs else "")
            print("|", " | ".join((measure, f"{figure(ours)} {unit}".strip(), *comparison)), "|",
                  flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
