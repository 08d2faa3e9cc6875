"""Hide small counts, and as many others as it takes for the totals not to give them away.

A table of causes by groups is a flow: each group's deaths run down the tree of causes, meet the other groups' in the
leaves, and run back up as the totals over all groups. Each cell is an arc. A hidden count cannot be worked out exactly
if it lies on a cycle of hidden counts, because deaths can be moved round that cycle without changing what is shown.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

type Mask = NDArray[np.bool]
type Integers = NDArray[np.intp]


def hidden_cells(
    counts: Integers,
    parents: Sequence[int],
    below: int,
    *,
    margin: Mask | None = None,
    also: Mask | None = None,
    subtotals: Sequence[Integers] = (),
) -> Mask:
    """Which counts of a table of causes by groups to hide. `parents` gives each cause's; the first cause is the total.

    `margin` says which totals over all groups are hidden, and the others count as known. It is None for those totals
    themselves. Cells that are `also` hidden are protected too. Each of `subtotals` gives every group the number of a
    coarser one, whose total another table may show.
    """
    parent, width = np.array(parents), counts.shape[1]
    hidden = (counts < below) | (False if also is None else also)
    if margin is not None:
        counts, hidden = np.column_stack([counts, counts.sum(1)]), np.column_stack([hidden, margin])
    cause, group = np.indices(counts.shape)
    # No cycle relies on a zero, because a reader may know that it must be one, as with prostate cancer in women.
    is_free = (group < width) & (counts > 0)
    sums = [np.where(cause > 0, parent[cause] * counts.shape[1] + group, -1)]
    for coarser in [np.zeros(width, np.intp), *subtotals] if margin is not None else ():
        sums.append(np.where(group < width, cause * width + np.append(coarser, 0)[group], -1))
    network = _Network(parent, counts.shape[1], has_margin=margin is not None)
    # A count that the known totals fix, such as that of a cause which only one group has, can protect no other.
    is_movable = network.on_cycles((hidden | is_free) & (counts > 0))
    is_free &= is_movable
    while True:
        before = hidden.sum()
        # What a hidden total is made of is no secret by itself.
        hidden |= _partners(counts, hidden, is_free, np.where(hidden[parent], -1, sums[0]), below)
        for parts in sums[1:]:
            hidden |= _partners(counts, hidden, is_free, parts, below)
        if hidden.sum() == before:
            exposed = hidden & is_movable & ~network.on_cycles(hidden & is_movable)
            if not exposed.any():
                break
            hidden.flat[network.cheapest_cycles(exposed, is_movable, np.where(hidden, 0, np.sqrt(counts)))] = True
    hidden &= ~network.implied_zeros(counts.ravel(), hidden.ravel()).reshape(counts.shape)
    return hidden[:, :width]


def _partners(counts: Integers, hidden: Mask, is_free: Mask, sums: Integers, below: int) -> Mask:
    """The smallest shown part of each sum whose hidden parts are one, add up to a small count, or are all at a limit.

    `sums` gives each cell the number of the sum that it is part of, or -1.
    """
    size, is_secret = sums.max() + 1, hidden & (counts > 0) & (sums >= 0)
    number, total = (np.bincount(sums[is_secret], weights, size) for weights in (None, counts[is_secret]))
    is_unsafe = (number > 0) & ((number == 1) | (total < below) | (total == number) | (total == number * (below - 1)))
    shown = np.flatnonzero(is_free & ~hidden & np.append(is_unsafe, False)[sums])
    shown = shown[np.argsort(counts.flat[shown], kind="stable")]
    chosen = np.zeros(counts.shape, bool)
    chosen.flat[shown[np.unique(sums.flat[shown], return_index=True)[1]]] = True
    return chosen


class _Network:
    """Each cell's arc, from `tails` to `heads`."""

    def __init__(self, parent: Integers, width: int, has_margin: bool) -> None:
        cause, group = (each.ravel() for each in np.indices((len(parent), width)))
        source, is_leaf = len(cause), ~np.isin(cause, parent)
        upper = np.where(cause > 0, parent[cause] * width + group, source)
        lower = np.where(is_leaf, cause * width if has_margin else source, cause * width + group)
        is_back = has_margin & (group == width - 1)
        self.tails, self.heads = np.where(is_back, lower, upper), np.where(is_back, upper, lower)

    def on_cycles(self, chosen: Mask) -> Mask:
        """The chosen cells that lie on a cycle of chosen ones.

        With each edge directed as a depth-first search meets it, only those on no cycle part the graph (Robbins).
        """
        cells, found = np.flatnonzero(chosen), np.zeros_like(chosen)
        tails, heads = (graph := self._graph(cells)).nonzero()
        root = graph.shape[0]
        starts = np.unique(csgraph.connected_components(graph)[1], return_index=True)[1]
        rooted = _arcs(np.append(tails, np.full(len(starts), root)), np.append(heads, starts), root + 1)
        order, reached_from = csgraph.depth_first_order(rooted, root)
        rank = np.argsort(order)
        is_kept = (reached_from[heads] == tails) | ((rank[heads] < rank[tails]) & (reached_from[tails] != heads))
        parts = csgraph.connected_components(_arcs(tails[is_kept], heads[is_kept], root), connection="strong")[1]
        found.flat[cells] = np.bincount(parts)[parts[: len(cells)]] > 1
        return found

    def cheapest_cycles(self, exposed: Mask, usable: Mask, costs: NDArray[np.float64]) -> Integers:
        """Usable cells that give each exposed one a cycle. Once a cell is taken, it costs next to nothing."""
        cells = np.flatnonzero(usable)
        graph, is_taken = self._graph(cells), np.zeros(len(cells), bool)
        # The graph's first vertices are the cells, each with two edges, which hold the cost of passing through it.
        tolls = graph.data[: 2 * len(cells)].reshape(-1, 2)
        tolls[:] = 1 + 100 * costs.flat[cells][:, None]
        for cell in np.flatnonzero(exposed.flat[cells]):
            if not is_taken[cell]:
                tolls[cell] = np.inf
                cycle = [int(cell), *_path(graph, *graph.indices[2 * cell : 2 * cell + 2])[1::2]]
                is_taken[cycle], tolls[cycle] = True, 1
        return cells[is_taken]

    def implied_zeros(self, counts: Integers, hidden: Mask) -> Mask:
        """The hidden zeros that the totals imply anyway, and that may as well be shown."""
        is_positive, size = hidden & (counts > 0), len(counts) + 1
        tails = np.concatenate([self.tails[hidden], self.heads[is_positive]])
        heads = np.concatenate([self.heads[hidden], self.tails[is_positive]])
        parts = csgraph.connected_components(_arcs(tails, heads, size), connection="strong")[1]
        return np.asarray(hidden & (counts == 0) & (parts[self.tails] != parts[self.heads]))

    def _graph(self, cells: Integers) -> sparse.csr_array:
        """Each of the cells as a vertex, joined both ways to the ends of its arc, which are numbered after them."""
        ends = np.unique(np.concatenate([self.tails[cells], self.heads[cells]]), return_inverse=True)[1] + len(cells)
        own = np.tile(np.arange(len(cells)), 2)
        return _arcs(np.concatenate([own, ends]), np.concatenate([ends, own]), ends.max(initial=0) + 1)


def _arcs(tails: Integers, heads: Integers, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(tails)), (tails.astype(np.intc), heads.astype(np.intc))), (size, size))


def _path(graph: sparse.csr_array, start: int, end: int) -> list[int]:
    """The vertices of the cheapest path, from its end back to its start."""
    reached_from, path = csgraph.dijkstra(graph, indices=start, return_predecessors=True)[1], [end]
    while path[-1] != start:
        path.append(reached_from[path[-1]])
    return path
