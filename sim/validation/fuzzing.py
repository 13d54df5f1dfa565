"""Damaged deployment and scenario files. Each must give a sound network or a clear refusal, promptly."""

import gzip
import random
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fedroute.model.errors import FedrouteError

from ..bound import lifetime_bound
from ..deployment import resolve
from ..network import Network
from ..scenario import load_scenario
from ..topology import summarise

MOST_CPU_S = 10.0
"""A file of a few hundred bytes that takes longer counts as a hang."""

SAMPLES = {
    "positions.csv": "id,x (m),y,z,sink,mains,battery_j,cluster,noise\n"
    "gw,0,0,1.5,yes,no,,a,-98\nn2,12.5,3.25,1.5,no,no,4.5,a,-97\nn3,24.75,-8.5,0,no,yes,5,b,-99\n",
    "degrees.csv": "Survey\nname;lat;lon;role\na;45,2001;5,7001;gateway\nb;45,2002;5,7002;\nc;45,2003;5,7;\n",
    "bare.txt": "1 21.5 23\n2 24.5 20\n3 19.5 19\n",
    "links.csv": "date,time,src,dst,pdr,rssi\n30/01/2024,10:00,1,0,0.95,-71.5\n"
    "30/01/2024,10:05,2,1,75%,-88\n31/01/2024,14:30,1,0,0.5,-91\n",
    "etx.tsv": "t (s)\tfrom\tto\tetx\n0\ta\tb\t1.5\n10\tb\ta\t1\n20\tc\tb\t2.25\n20\tb\tc\t3\n",
    "trace.k7": '{"node_count": 3, "start_date": "2018-01-11 16:00:00", "stop_date": "2018-01-11 17:00:00"}\n'
    "datetime,src,dst,channel,mean_rssi,pdr,tx_count\n2018-01-11 16:00:00,0,1,11,-69.9,1.0,100\n"
    "2018-01-11 16:01:00,1,0,11,-70.9,0.9,100\n2018-01-11 16:01:00,1,2,11,-80.5,0.8,100\n"
    "2018-01-11 16:02:00,2,1,12,,0.7,100\n2018-01-11 17:00:00,1,0,12,-75.25,0.5,100\n",
    "tossim.txt": "gain 0 1 -64.7\ngain 1 0 -66.1\ngain 1 2 -93.8\ngain 2 1 -96.1\nnoise 0 -104.5 4.0\n",
    "graph.graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    '<key id="p" for="edge" attr.name="pdr" attr.type="double"><default>0.5</default></key>\n'
    '<key id="s" for="node" attr.name="sink" attr.type="boolean"/>\n<graph edgedefault="undirected">\n'
    '<node id="a"/>\n<node id="b"><data key="s">true</data></node>\n<node id="c"/>\n'
    '<edge source="a" target="b"><data key="p">0.9</data></edge>\n<edge source="c" target="b"/>\n'
    "</graph>\n</graphml>\n",
    "field.toml": 'format = 1\n[deployment]\nnodes = 9\nlayout = "clustered"\nclusters = 2\nwidth_m = 30\n'
    "height_m = 20\nsink_positions = [[0, 5]]\nmains_share = 0.2\n[propagation]\nexponent = 3\n"
    "shadowing_db = 4\n[energy]\nbattery_j = 2\nsend_ma = 9\n[traffic]\nperiod_s = 30\n",
    "grid.toml": 'deployment = {nodes = 6, layout = "grid", spacing_m = 12, width_m = 5, height_m = 5, '
    'sink_count = 2, clusters = 3, mains = ["4"]}\n[[changes]]\nkind = "fail"\nat_s = 9\nnodes = [3]\n',
}
EXTREMES = ["0", "1", "2", "-1", "-170", "30", "100", "1e-320", "1e-30", "1e-9", "1e-4", "1e4", "1e7", "1e12"]
AWKWARD = [
    *[
        "1e308",
        "1e400",
        "99999999999999999999",
        "nan",
        "inf",
        "-0",
        "1,234",
        "1.2.3",
        "true",
        "²",
        "٣",
        "é",
        "x",
        "id",
        "src",
    ],
    *[
        "0001-01-01",
        "9999-12-31",
        "13/13/13",
        "1:99",
        "11-26",
        "[]",
        "{}",
        "null",
        "[[0,0]]",
        "&x;",
        "<a>",
        '""',
        '"\\u0000"',
    ],
    *"\"',;\t|\n\r #%-.[]{}<>=\0\ufeff",
    "",
    "9" * 5000,
    "[" * 5000,
    " " * 5000,
]


@dataclass
class Findings:
    accepted: int = 0
    refused: int = 0
    faults: list[str] = field(default_factory=list)


def check_deployment(path: Path) -> None:
    scenario = load_scenario(path)
    network = resolve(scenario, 0)
    summarise(network)
    check_sound(network, lifetime_bound(scenario, network))


def fuzz_readers(
    cases: int,
    first_seed: int = 0,
    samples: Mapping[str, str] = SAMPLES,
    check: Callable[[Path], None] = check_deployment,
) -> Findings:
    """Each fault names its seed, which ``fuzz_readers(1, seed)`` repeats."""
    findings = Findings()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + cases):
            name, content = damaged_file(seed, samples)
            path = Path(folder, f"{seed}-{name}")
            path.write_bytes(content)
            started = time.process_time()
            try:
                with warnings.catch_warnings(action="error", category=RuntimeWarning):
                    check(path)
                findings.accepted += 1
            except (FedrouteError, OSError):
                findings.refused += 1
            except Exception as error:
                findings.faults.append(f"seed {seed}, {name}: {error!r:.200}")
            if (spent_s := time.process_time() - started) > MOST_CPU_S:
                findings.faults.append(f"seed {seed}, {name}: took {spent_s:.0f} s")
            path.unlink()
    return findings


def damaged_file(seed: int, samples: Mapping[str, str]) -> tuple[str, bytes]:
    rng = random.Random(seed)
    name, text = rng.choice(list(samples.items()))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        pattern = rng.choice([r"(-?\d[\d.]*)", r"(-?\d[\d.]*)", r"([\w.-]+)", r"(.)", r"(.*\n)"])
        pieces = re.split(pattern, text)
        if len(pieces) > 1:
            place = rng.randrange(1, len(pieces), 2)
            other = pieces[rng.randrange(1, len(pieces), 2)]
            awkward = rng.choice(rng.choice([EXTREMES, AWKWARD]))
            pieces[place] = rng.choice([awkward, awkward, pieces[place] + awkward, other, other * 2, ""])
            text = "".join(pieces)
    content = bytearray(gzip.compress(text.encode(), mtime=0) if rng.random() < 0.1 else text.encode())
    if content and rng.random() < 0.1:
        content[rng.randrange(len(content))] = rng.randrange(256)
    if content and rng.random() < 0.1:
        del content[rng.randrange(len(content)) :]
    return name, bytes(content)


def check_sound(network: Network, bound_s: float | None) -> None:
    """What the event loop relies on, as it checks no bounds."""
    links = network.links
    assert (links.sender[links.reverse] == links.receiver).all() and (links.sender != links.receiver).all()
    assert ((network.forward >= 0) & (network.forward <= 1 + 1e-6)).all()
    assert np.isfinite(links.rssi_dbm).all() and np.isfinite(network.noise_dbm).all()
    assert np.isfinite(network.battery_scale).all() and (network.battery_scale > 0).all()
    assert network.positions is None or np.isfinite(network.positions).all()
    assert bound_s is None or 0 < bound_s < np.inf
    if (trace := links.trace) is not None:
        assert (np.diff(trace.first_sample) > 0).all() and not trace.time_s[trace.first_sample[:-1]].any()
        assert trace.time_s.max() <= trace.period_s < np.inf and np.isfinite(trace.rssi_dbm).all()
