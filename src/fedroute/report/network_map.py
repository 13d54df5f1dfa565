"""The network's routes and batteries over time."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from ..sim.drawing import draw_network, plan_view
from ..sim.network import Network
from ..sim.result import Result
from .page import Report

MOST_REPLAYED_NODES = 2_000
SIDE = 1_000


def add_network_map(report: Report, runs: Mapping[str, Result]) -> None:
    """``runs`` are on the same network, by label."""
    network = next(iter(runs.values())).network
    report.section("Routes and batteries")
    if network.nodes <= MOST_REPLAYED_NODES:
        caption = "Simulated. Lines lead to next hops; squares are sinks. Drag the time, or point at a node."
        if network.positions is None:
            caption += " No positions are known, so nodes are placed by their links."
        report.add("map", caption=caption, data=_replay(network, runs))

    on_battery = ~network.mains
    if on_battery.any():
        caption = "Simulated. A router that spreads the load keeps its weakest node near the median."
        with report.plot("battery-drain", caption, 2, height=3) as panels:
            for axes, title, measure in zip(panels, ("Lowest", "Median"), (np.min, np.median), strict=True):
                for label, run in runs.items():
                    left = 100 * measure(run.batteries[:, on_battery], axis=1)
                    axes.plot(_times_s(run) / 3600, left, label=label, color=report.looks(label)["color"])
                axes.set(title=f"{title} battery (%)", xlabel="Time (h)", ylim=(0, 102), xlim=(0, None))

    caption, columns = "Simulated. The network at the end of each run.", min(len(runs), 2)
    folded = network.nodes <= MOST_REPLAYED_NODES
    with report.plot("map", caption, len(runs), columns, 4.2 if columns == 2 else 6, folded) as panels:
        for axes, (label, run) in zip(panels, runs.items(), strict=True):
            draw_network(
                axes, network, 100 * run.batteries[-1], "Battery left (%)", run.next_hops[-1], (0, 100)
            )
            axes.set(title=f"{label}, at {_times_s(run)[-1] / 3600:,.1f} h", xlabel="", ylabel="")
            axes.grid(False)
            if legend := axes.get_legend():
                legend.remove()


def _times_s(run: Result) -> np.ndarray:
    return run.timeline["time_s"].to_numpy()


def _replay(network: Network, runs: Mapping[str, Result]) -> dict[str, object]:
    places = plan_view(network)[0] * (1, -1)
    places = (places - places.min(axis=0)) * SIDE / (np.ptp(places, axis=0).max() or 1)

    def frames(run: Result) -> dict[str, object]:
        return {
            "time_s": _times_s(run).tolist(),
            "battery": np.ceil(100 * run.batteries).astype(int).tolist(),
            "next_hop": run.next_hops.tolist(),
        }

    return {
        "ids": network.ids,
        "sink": network.sink.tolist(),
        "places": places.round().astype(int).tolist(),
        "radius": min(0.16 * SIDE / network.nodes**0.5, 24),
        "colours": [to_hex(colormaps["RdYlBu"](share)) for share in np.linspace(0, 1, 101).tolist()],
        "runs": [{"label": label} | frames(run) for label, run in runs.items()],
    }
