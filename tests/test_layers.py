"""Dependencies between the folders of src/ point one way."""
import pathlib
import re

from harness import BUILD, ROOT, need, run

# A folder may use only those before it.
LAYERS = ["base", "profile", "symbols", "capture", "tasks", "unwind", "analysis", "query",
          "formats", "saver", "session", "ui", "cli"]
# Public headers that are not named after their folder.
OWNERS = {"stop": "base", "tally": "profile", "module": "symbols", "namer": "symbols",
          "record": "capture", "kernel_names": "symbols", "loans": "capture", "perfdata": "capture"}


def layer_of(path):
    parts = path.resolve().relative_to(ROOT).parts
    name = pathlib.Path(parts[2]).stem if parts[0] == "include" else parts[1]
    assert name in OWNERS or name in LAYERS, f"{path} has no place in LAYERS or OWNERS"
    return LAYERS.index(OWNERS.get(name, name))


def test_includes_point_one_way():
    files = [*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("include/**/*.h")]
    includes = [(path, name) for path in files
                for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M)]
    assert [(path, name) for path, name in includes if ".." in name] == []
    public = [(path, ROOT / "include" / name) for path, name in includes
              if name.startswith("stacktop/")]
    assert public
    assert [(path, header) for path, header in public if layer_of(header) > layer_of(path)] == []


def test_calls_point_one_way():
    """Also catches a function that is declared in a lower folder's header than its own."""
    sources = {str(BUILD / path.relative_to(ROOT).with_suffix(".o")): path
               for path in ROOT.glob("src/*/*.c")}
    homes, uses = {}, []
    for line in run(need("nm"), "-gPA", *sources).stdout.splitlines():
        file, rest = line.rsplit(": ", 1)
        name, kind = rest.split()[:2]
        if kind == "U":
            uses.append((sources[file], name))
        else:
            homes[name] = layer_of(sources[file])
    assert "main" in homes
    assert [(path, name) for path, name in uses if homes.get(name, 0) > layer_of(path)] == []
