"""A map of a network."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .clusters import hop_coordinates
from .network import Network
from .topology import least_etx_tree

MOST_LABELLED_NODES = 60
MOST_RELAXED_NODES = 300
MOST_DRAWN_LINKS = 6_000


def draw_network(
    axes: Axes,
    network: Network,
    values: np.ndarray | None = None,
    label: str = "Hops to a sink",
    next_hop: np.ndarray | None = None,
    limits: tuple[float, float] | None = None,
) -> None:
    """Colours the nodes by ``values`` and draws each one's ``next_hop`` (-1 for none).

    The defaults are the hop counts and the routes of least ETX.
    """
    places, axis_names = plan_view(network)
    links, large = network.links, network.nodes > MOST_DRAWN_LINKS
    size = float(np.clip(5000 / network.nodes, 0.5, 70))

    def draw_lines(starts: np.ndarray, ends: np.ndarray, **style: Any) -> None:
        """As one line with gaps, which is drawn and saved far faster than many."""
        points = np.stack([places[starts], places[ends], np.full((len(starts), 2), np.nan)], axis=1)
        axes.plot(*points.reshape(-1, 2).T, rasterized=large, **style)

    def draw_nodes(chosen: np.ndarray, **style: Any) -> Any:
        return axes.scatter(*places[chosen].T, rasterized=large, **style) if chosen.any() else None

    once = (network.usable | network.usable[links.reverse]) & (links.sender < links.receiver)
    if once.sum() <= MOST_DRAWN_LINKS:
        draw_lines(
            links.sender[once], links.receiver[once], color="0.87", linewidth=0.5, zorder=0, label="Link"
        )
    parent = least_etx_tree(network) if next_hop is None else next_hop
    routed = np.flatnonzero(parent >= 0)
    route = "Route of least ETX" if next_hop is None else "Route"
    draw_lines(routed, parent[routed], color="0.35", linewidth=min(1.0, size**0.5 / 6), zorder=1, label=route)

    colours, sensors = network.hops if values is None else values, network.hops > 0
    low, high = limits or (colours[sensors].min(), colours[sensors].max())
    whole = colours.dtype.kind == "i"
    style = {
        "vmin": low - whole / 2,
        "vmax": high + whole / 2,
        "cmap": "viridis",
        "linewidths": 0,
        "zorder": 2,
    }
    dots = draw_nodes(sensors, c=colours[sensors], s=size, **style)
    bar = axes.figure.colorbar(dots, ax=axes, label=label, shrink=0.7)
    if whole:
        bar.locator = MaxNLocator(integer=True, min_n_ticks=1)
    outline = {"facecolors": "none", "edgecolors": "black", "zorder": 3}
    draw_nodes(network.mains & ~network.sink, marker="s", s=2 * size, label="Mains-powered", **outline)
    draw_nodes(
        network.hops < 0, marker="x", s=max(size, 20), color="crimson", zorder=3, label="Cannot reach a sink"
    )
    draw_nodes(network.sink, marker="*", s=max(4 * size, 40), color="crimson", zorder=4, label="Sink")

    if network.nodes <= MOST_LABELLED_NODES:
        for name, (x, y) in zip(network.ids, places, strict=True):
            short = name if len(name) <= 8 else f"…{name[-5:]}"
            axes.annotate(short, (x, y), (4, 4), textcoords="offset points", fontsize=7, parse_math=False)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_title(network.name, parse_math=False)
    axes.set(xlabel=axis_names[0], ylabel=axis_names[1])
    if network.positions is None:
        axes.set(xticks=[], yticks=[])
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.09), ncols=3, frameon=False, fontsize="small")


def plan_view(network: Network) -> tuple[np.ndarray, list[str]]:
    """Two coordinates for each node, and their names. A tall deployment is seen from the side."""
    if network.positions is not None:
        widest = np.sort(np.argsort(-np.ptp(network.positions, axis=0), kind="stable")[:2])
        return network.positions[:, widest], [f"{'xyz'[axis]} (m)" for axis in widest]

    joined = network.hops >= 0
    distances = hop_coordinates(network)[joined]
    directions, weights, _ = np.linalg.svd(distances - distances.mean(axis=0), full_matrices=False)
    found = directions[:, :2] * weights[:2] + np.random.default_rng(0).normal(0, 0.3, (len(distances), 2))
    if len(found) <= MOST_RELAXED_NODES:
        import networkx as nx

        names = [network.ids[node] for node in np.flatnonzero(joined)]
        graph = network.graph.subgraph(names).to_undirected()
        if nx.is_connected(graph):
            relaxed = nx.kamada_kawai_layout(graph, pos=dict(zip(names, found, strict=True)), weight="etx")
            found = np.array([relaxed[name] for name in names])
    places = np.zeros((network.nodes, 2))
    places[joined] = (found - found.min(axis=0)) / np.ptp(found, axis=0).max()
    places[~joined] = np.linspace((0, -0.12), (1, -0.12), (~joined).sum())
    return places, ["No positions are known: nodes are placed by their links", ""]
