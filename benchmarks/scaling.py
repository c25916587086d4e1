"""How a fit scales: two threads against one, and ten times the rows in time and memory."""

from benchmarks import timing
from benchmarks.memory import peak_bytes
from benchmarks.peers import unpruned_cart
from benchmarks.workloads import Rows, numbers


def main() -> None:
    given = timing.options(__doc__).parse_args()
    timing.print_machine(scale=given.scale)
    few, middling, many = (numbers(round(count * given.scale)) for count in (100_000, 200_000, 1_000_000))
    unpruned_cart(middling, None)

    def seconds(rows: Rows, depth: int | None, threads: int | None = None) -> float:
        return timing.best_of(lambda: unpruned_cart(rows, depth, threads=threads), given.repeats).seconds

    table = []
    for rows in (middling, many):
        for depth in (8, None):
            one, two = seconds(rows, depth, 1), seconds(rows, depth, 2)
            name = f"{len(rows.target):,} × 28 {f'to depth {depth}' if depth else 'in full'}"
            table.append([name, timing.duration(one), timing.duration(two), timing.at_least(one / two, 1.6)])
    timing.print_table(["fit", "one thread", "two threads", "speed-up"], table)

    short, long = seconds(few, 8), seconds(many, 8)
    small, large = (peak_bytes("cart to depth 8", rows) for rows in (few, many))
    timing.print_table(
        ["to depth 8", f"{len(few.target):,} rows", f"{len(many.target):,} rows", "growth"],
        [
            ["time", timing.duration(short), timing.duration(long), timing.at_most(long / short, 13)],
            ["memory", f"{small / 1e6:.0f} MB", f"{large / 1e6:.0f} MB", timing.at_most(large / small, 10)],
        ],
    )


if __name__ == "__main__":
    main()
