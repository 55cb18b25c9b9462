"""Counts the single test cases in Meson's testlog.json; Meson's own summary counts programs."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def count_program(record: dict[str, str]) -> Counter[str]:
    cases: Counter[str] = Counter()
    for line in record.get("stdout", "").splitlines():
        if re.match(r"not ok\b", line):
            cases["failed"] += 1
        elif re.match(r"ok\b.*#\s*skip", line, re.IGNORECASE):
            cases["skipped"] += 1
        elif re.match(r"ok\b", line):
            cases["passed"] += 1
    # A program that crashed or timed out never reported its last case.
    if record["result"] not in ("OK", "SKIP") and not cases["failed"]:
        cases["failed"] = 1
    return cases


def print_failures(record: dict[str, str]) -> None:
    """Meson does not show the line before a failed case, which says what went wrong."""
    for failure in re.findall(r"^(?:#.*\n)?not ok\b.*", record.get("stdout", ""), re.MULTILINE):
        print(f"{record['name']}:\n{failure}")


def main() -> int:
    lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    records = [json.loads(line) for line in lines]
    for record in records:
        print_failures(record)
    cases = sum(map(count_program, records), Counter[str]())
    print(f"{cases['passed']} passed, {cases['failed']} failed, {cases['skipped']} skipped")
    return 1 if cases["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
