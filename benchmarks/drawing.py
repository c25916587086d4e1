"""Drawing a tree as SVG, against scikit-learn's plot_tree, and as the tree grows to 10,000 nodes."""

import io
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier, plot_tree

import gainwood as gw
from benchmarks.timing import at_least, at_most, best_of, duration, options, print_machine, print_table


def plotted(peer: DecisionTreeClassifier) -> None:
    figure = Figure()
    FigureCanvasAgg(figure)
    plot_tree(peer, filled=True, ax=figure.subplots())
    figure.savefig(io.StringIO(), format="svg")


def main() -> None:
    repeats = options(__doc__, scale=False).parse_args().repeats
    print_machine("sklearn", "matplotlib")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 10))
    y = (X[:, 0] + rng.normal(size=len(X)) > 0).astype(int)
    rows, per_node = [], []
    for leaves in (8, 30, 100, 500, 5000):
        model = gw.fit(X, y, method="cart", prune=False, max_leaves=leaves, validate=False, audit=False)
        ours = best_of(partial(model.to_svg, max_leaves=None), repeats).seconds
        per_node.append(ours / model.tree.n_nodes)
        compared = ["", ""]
        if leaves <= 100:
            peer = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(X, y)
            theirs = best_of(partial(plotted, peer), repeats).seconds
            compared = [duration(theirs), at_least(theirs / ours, 1)]
        rows.append([f"{model.tree.n_nodes:,}", duration(ours), duration(per_node[-1]), *compared])
    print_table(["nodes", "to_svg", "per node", "plot_tree", "speed-up"], rows)
    print(f"Time per node at 10,000 nodes against 1,000: {at_most(per_node[-1] / per_node[-2], 1.5)}")


if __name__ == "__main__":
    main()
