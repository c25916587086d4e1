"""Time one unpruned tree from gainwood, scikit-learn, LightGBM, XGBoost and YDF on the same tables."""

import argparse
import importlib.util
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks import timing
from benchmarks.peers import HOW_PEERS_RUN, LIBRARIES, Size
from benchmarks.workloads import AWKWARD, STANDARD, MadeUp, Workload

WORKLOADS = STANDARD | AWKWARD
GROUPS = {"standard": STANDARD, "awkward": AWKWARD, "all": WORKLOADS}
PEERS = [name for name in LIBRARIES if name != "gainwood"]


class Result(NamedTuple):
    seconds: float
    leaves: int | None = None
    score: float | None = None

    @property
    def more_than(self) -> str:
        """A run that was stopped gives a lower bound."""
        return "> " if self.leaves is None else ""


class Trial:
    """One library on one workload. It lives in that library's process, between calls."""

    current: "Trial"

    def __init__(self, library: str, workload: Workload, scale: float, size: Size) -> None:
        self.grow, self.size = LIBRARIES[library], size
        self.training, self.held_out = workload.load(scale)
        # A peer only has to load. gainwood may compile, and which kernels it needs depends on the size.
        self.grow(
            self.training.part(slice(None if library == "gainwood" else 200)), size._replace(expected_leaves=None)
        )

    def fit(self) -> timing.Timed:
        self.fitted = None  # so that freeing the last tree is not timed
        seconds, self.fitted = timing.timed(lambda: self.grow(self.training, self.size))
        return timing.Timed(seconds, None)

    def assess(self) -> tuple[int, float]:
        """The leaves, and the held-out accuracy or R²."""
        predicted, actual = self.fitted.predict(self.held_out.table), self.held_out.target
        if self.training.classes:
            return int(self.fitted.leaves()), float(np.mean(predicted == actual))
        return int(self.fitted.leaves()), float(1 - np.mean((predicted - actual) ** 2) / np.var(actual))


def _begin(*trial: Any) -> None:
    Trial.current = Trial(*trial)


def _step(name: str) -> Any:
    return getattr(Trial.current, name)()


def measure(library: str, workload: Workload, size: Size, given: argparse.Namespace) -> Result:
    """Each trial has a process of its own, so it can be stopped and meets no other library's threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        pid = process.submit(os.getpid).result()
        process.submit(_begin, library, workload, given.scale, size).result()
        limit = None if library == "gainwood" else given.limit
        try:
            best = timing.best_run(lambda: process.submit(_step, "fit").result(limit), given.repeats)
        except TimeoutError:
            os.kill(pid, signal.SIGTERM)
            return Result(given.limit)
        return Result(best.seconds, *process.submit(_step, "assess").result())


def compare(name: str, workload: Workload, given: argparse.Namespace) -> dict[str, Result]:
    training, _ = workload.load(given.scale)
    rows, columns = training.table.shape
    kind = workload.dtype if isinstance(workload, MadeUp) else "numbers and text"
    task = f"{training.classes} classes" if training.classes else "regression"
    depth = f"to depth {workload.depth}" if workload.depth else "in full"
    print(f"{name}: {rows:,} × {columns:,}, {kind}, {task}, {depth}\n", flush=True)

    ours = measure("gainwood", workload, Size(workload.depth), given)
    results, failures = {"gainwood": ours}, []
    for peer in given.peers:
        try:
            results[peer] = measure(peer, workload, Size(workload.depth, ours.leaves), given)
        except (BrokenProcessPool, ValueError, RuntimeError) as error:
            failures.append(f"{peer} failed, and is left out: {str(error).strip().splitlines()[0]}\n")
    timing.print_table(
        ["library", "time", "÷ gainwood", "leaves", f"held-out {'accuracy' if training.classes else 'R²'}"],
        [
            [library, result.more_than + timing.duration(result.seconds), _ratio(result, ours)]
            + (["", ""] if result.leaves is None else [f"{result.leaves:,}", f"{result.score:.3f}"])
            for library, result in results.items()
        ],
    )
    for failure in failures:
        print(failure)
    return results


def _ratio(peer: Result | None, ours: Result) -> str:
    return peer.more_than + timing.times(peer.seconds / ours.seconds) if peer else ""


def _mean_ratio(pairs: list[tuple[Result, Result]]) -> str:
    if not pairs:
        return ""
    mean = geometric_mean(peer.seconds / ours.seconds for peer, ours in pairs)
    return max(peer.more_than for peer, _ in pairs) + timing.times(mean)


def summarise(results: dict[str, dict[str, Result]]) -> None:
    rows, to_fastest, to_sklearn = [], [], []
    for name, by_library in results.items():
        ours, sklearn = by_library["gainwood"], by_library.get("sklearn")
        peers = {peer: result for peer, result in by_library.items() if peer in PEERS}
        fastest = min(peers, key=lambda peer: peers[peer].seconds, default="")
        to_fastest += [(peers[fastest], ours)] if fastest else []
        to_sklearn += [(sklearn, ours)] if sklearn else []
        ratios = _ratio(peers.get(fastest), ours), _ratio(sklearn, ours)
        rows.append([name, timing.duration(ours.seconds), fastest, *ratios])
    rows.append(["geometric mean", "", "", _mean_ratio(to_fastest), _mean_ratio(to_sklearn)])
    timing.print_table(["workload", "gainwood", "fastest peer", "lead over it", "lead over sklearn"], rows)


def main() -> None:
    parser = timing.options(__doc__)
    add = parser.add_argument
    choices = [*GROUPS, *WORKLOADS]
    add("--workloads", nargs="+", choices=choices, default=["standard"], metavar="NAME", help=", ".join(choices))
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="all by default; none to time gainwood alone")
    add("--limit", type=float, default=60, help="the seconds after which a peer's fit is stopped")
    add("--dtype", choices=["float32", "float64"], help="one precision for every made-up table")
    given = parser.parse_args()
    if absent := [peer for peer in given.peers if not importlib.util.find_spec(peer)]:
        parser.error(f"{', '.join(absent)} not installed. Run: pip install '.[bench]'")

    timing.print_machine(*given.peers, scale=given.scale)
    print(HOW_PEERS_RUN)
    results = {}
    for name in dict.fromkeys(name for chosen in given.workloads for name in GROUPS.get(chosen, [chosen])):
        workload = WORKLOADS[name]
        if given.dtype and isinstance(workload, MadeUp):
            workload = replace(workload, dtype=given.dtype)
        if workload.available:
            results[name] = compare(name, workload, given)
        else:
            print(f"{name}: left out, as its table is not in ../shared/speed.\n")
    summarise(results)


if __name__ == "__main__":
    main()
