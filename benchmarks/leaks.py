"""The audit on public tables: its score on ../shared/leaks, and its leak findings on ../shared/suite.

python -m benchmarks.leaks [--verbose]
"""

import json
import sys

import gainwood as gw
from benchmarks.timing import SHARED

FEWEST_CAUGHT, MOST_FALSE = 21, 0.02


def score_leaks(verbose):
    caught = visible = false = innocent = 0
    for entry in json.loads((SHARED / "leaks/index.json").read_text()):
        table = gw.read_table(SHARED / f"leaks/{entry['name']}.parquet")
        findings = gw.audit(table, entry["target"], task=entry["task"])
        flagged = {name for each in findings if each.flags_columns for name in each.columns}
        wanted = {each["column"] for each in entry["leaks"] if each["visible_in_data"]}
        excused = {each["column"] for each in entry["leaks"]} | {*entry["identifiers"], *entry["suspect"]}
        clean = set(table.columns) - excused - {entry["target"]}
        caught, visible = caught + len(wanted & flagged), visible + len(wanted)
        false, innocent = false + len(clean & flagged), innocent + len(clean)
        print(
            f"{entry['name']:26} caught {len(wanted & flagged)} of {len(wanted)}"
            + "".join(f"  missed {name}" for name in sorted(wanted - flagged))
            + "".join(f"  false {name}" for name in sorted(clean & flagged))
        )
        for finding in findings if verbose else ():
            print(f"    {finding}")
    print(f"\nCaught {caught} of {visible} visible leaks (target: at least {FEWEST_CAUGHT}).")
    print(f"False flags: {false} of {innocent}, {false / innocent:.1%} (target: at most {MOST_FALSE:.0%}).")
    return caught >= FEWEST_CAUGHT and false <= MOST_FALSE * innocent


def list_suite(verbose):
    print("\nFindings on the accuracy suite:")
    for name, entry in json.loads((SHARED / "suite/index.json").read_text()).items():
        for finding in gw.audit(SHARED / f"suite/{name}.parquet", entry["target"], task=entry["task"]):
            if verbose or finding.kind == "leak":
                print(f"{name:14} {finding}")


if __name__ == "__main__":
    met = score_leaks("--verbose" in sys.argv)
    list_suite("--verbose" in sys.argv)
    sys.exit(0 if met else 1)
