"""Figures that describe a network's shape."""

from typing import Any

import numpy as np

from .network import Network

MOST_NODES_FOR_CUTS = 10_000


def least_etx_tree(network: Network) -> np.ndarray:
    """Each node's next hop on its path of least ETX to a sink; -1 for sinks and for nodes with no path."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    links, usable = network.links, network.usable
    from_parent = csr_array(
        (1 / network.round_trip[usable], (links.receiver[usable], links.sender[usable])), (network.nodes,) * 2
    )
    parent = dijkstra(
        from_parent, indices=np.flatnonzero(network.sink), min_only=True, return_predecessors=True
    )[1]
    return np.maximum(parent, -1)


def cut_nodes(network: Network) -> list[str]:
    """The sensors that some other node cannot reach a sink without."""
    import networkx as nx

    links, usable, root = network.links, network.usable, -1
    from_sinks = nx.DiGraph(zip(links.receiver[usable].tolist(), links.sender[usable].tolist(), strict=True))
    sinks = set(np.flatnonzero(network.sink).tolist())
    from_sinks.add_edges_from((root, sink) for sink in sinks)
    needed = set(nx.immediate_dominators(from_sinks, root).values()) - sinks - {root}
    return [network.ids[node] for node in sorted(needed)]


def summarise(network: Network) -> dict[str, Any]:
    """Plain values, ready for JSON."""
    links, usable = network.links, network.usable
    neighbours = np.bincount(links.sender[usable], minlength=network.nodes)
    lopsided = np.abs(network.forward - network.forward[links.reverse]) > 0.3
    return {
        "name": network.name,
        "nodes": network.nodes,
        "sinks": [network.ids[node] for node in np.flatnonzero(network.sink)],
        "mains_powered": int((network.mains & ~network.sink).sum()),
        "clusters": len(np.unique(network.cluster)),
        "extent_m": None if network.positions is None else np.ptp(network.positions, axis=0).tolist(),
        "links": int(usable.sum()),
        "mean_pdr": float(network.forward[usable].mean()),
        "asymmetric_share": float(lopsided[usable].mean()),
        "neighbours": {
            "min": int(neighbours.min()),
            "mean": float(neighbours.mean()),
            "max": int(neighbours.max()),
        },
        "max_hops": int(network.hops.max()),
        "nodes_by_hops": np.bincount(network.hops[network.hops >= 0]).tolist(),
        "unreachable": [network.ids[node] for node in np.flatnonzero(network.hops < 0)],
        "cut_nodes": cut_nodes(network) if network.nodes <= MOST_NODES_FOR_CUTS else None,
        "notes": list(network.notes),
    }
