"""Names, lines and inline chains of 10,000 addresses, beside llvm-symbolizer."""
import pathlib
import resource
import tempfile

import harness
from symbolizer import TOOL, corpus, disagreements, sample_addresses

EACH = 2500


def cpu_time(*command, text):
    """The least of five runs in milliseconds, with the processes that the command waits for."""
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(5):
        before = used()
        harness.run(*command, input=text)
        times.append(used() - before)
    return min(times) * 1000


def run():
    commands, queries, different = ["lines"], [], 0
    with tempfile.TemporaryDirectory() as folder:
        for _, path, symbol_file in corpus(pathlib.Path(folder)):
            offsets = sample_addresses(symbol_file or path, EACH)
            different += len(disagreements(path, offsets, symbol_file))
            commands += [f"file {path}", "at " + " ".join(f"{offset:x}" for offset in offsets)]
            queries += [f"{path} {offset:#x}" for offset in offsets]
        ours = cpu_time(TOOL, text="\n".join(commands + ["finish", "print"]) + "\n")
        theirs = cpu_time("llvm-symbolizer", text="\n".join(queries) + "\n")
    return [("CPU to name 10,000 addresses, with lines", ours, "llvm-symbolizer", theirs, "ms"),
            ("agreement on those addresses", 100 - 100 * different / len(queries),
             "llvm-symbolizer", None, "%")]
