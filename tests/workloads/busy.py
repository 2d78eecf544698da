"""Keeps CPython busy with JSON, regular expressions and sorting for SECONDS."""
import json
import re
import sys
import time


def round_of_work(seed):
    rows = [{"id": i, "name": f"row-{(i * seed) % 977}", "tags": list(range(i % 7))}
            for i in range(2000)]
    text = json.dumps(rows)
    numbers = [int(digits) for digits in re.findall(r"row-(\d+)", text)]
    return sorted(json.loads(text), key=lambda row: row["name"]), sum(numbers)


end = time.monotonic() + float(sys.argv[1])
print("ready", flush=True)
while time.monotonic() < end:
    round_of_work(31)
