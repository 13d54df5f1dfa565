"""One run, described so fully that another process, or a later release, can repeat it."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from .engines import open_engine
from .model.errors import FedrouteError
from .model.message import Op
from .model.weights import SHIPPED_MODEL, Model
from .sim import simulation
from .sim.bound import lifetime_bound
from .sim.compilation import sources
from .sim.deployment import resolve
from .sim.network import Network
from .sim.registry import built_in, find_router, from_file
from .sim.result import Result
from .sim.router import Router
from .sim.scenario import Scenario
from .sweep import Row

KEPT_NETWORKS = 4


def spelling(router: Router) -> str:
    """The router as ``--routers`` takes it, but for a user's, which goes by its name."""
    return router.name + (f":{_assignments(router)}" if router.given else "")


def label(router: Router) -> str:
    return (router.label or router.name) + (f", {_assignments(router)}" if router.given else "")


def _assignments(router: Router) -> str:
    return ",".join(f"{key}={json.dumps(value)}" for key, value in router.given.items())


def locate(name: str, file: Path | None) -> Router:
    if file is None:
        return find_router(name)
    for router in from_file(file):
        if router.name == name:
            return router
    raise FedrouteError(f"{file} no longer offers the router {name}: restore the file.")


def check_router_tables(scenario: Scenario, routers: Iterable[Router] = ()) -> None:
    """Parameters under a misspelt router's name would have no effect."""
    if unknown := scenario.routers.keys() - built_in().keys() - {router.name for router in routers}:
        raise FedrouteError(
            f"The scenario sets parameters of '{min(unknown)}', which is no router: rename the table."
        )


def _can_be_located(router: Router) -> bool:
    """False for a router made in Python, even one that borrows another's name."""
    namesake = locate(router.name, router.file) if router.file else built_in().get(router.name)
    return namesake is not None and _parts(router) == _parts(replace(namesake, values=router.values))


def _parts(router: Router) -> list[Any]:
    """What defines it apart from its parameters' values, with methods unbound."""
    names = (each.name for each in fields(router) if each.name not in ("values", "given", "label"))
    return [getattr(part := getattr(router, name), "__func__", part) for name in names]


@dataclass(frozen=True, eq=False)
class Trial:
    scenario: Scenario
    router: str
    file: Path | None
    """Of a user's router."""
    parameters: dict[str, Any]
    """All of them, so that a change of defaults changes no recorded run."""
    seed: int
    engine: str
    model: Path | None
    costs: dict[str, tuple[float, ...]]
    """The `Cost` of each kind of engine request."""
    digests: dict[str, str]
    """SHA-256 of the ``code``, and of the ``deployment``, ``router`` and ``model`` files."""
    definition: Router | None = field(repr=False)
    """None once it has travelled to a worker, which finds it by ``router`` and ``file``."""

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        router: Router,
        seed: int = 0,
        engine: str = "cpu",
        model: Path | None = None,
        costs: Mapping[Op, Sequence[float]] | None = None,
    ) -> Self:
        router = simulation.configured(router, scenario)
        parameters = {name: declared.default for name, declared in router.parameters.items()}
        # Leaving out what has no effect on this router lets a sweep share its runs.
        scenario = scenario.model_copy(update={"routers": {}})
        engine, model = (engine, model and model.absolute()) if router.contexts else ("cpu", None)
        if model:
            Model.load(model)
        digests = _digests(scenario, router, model)
        if not _can_be_located(router):
            digests["object"] = uuid.uuid4().hex
        named = {op.name: tuple(cost) for op, cost in (costs or {}).items()}
        return cls(
            scenario, router.name, router.file, parameters, seed, engine, model, named, digests, router
        )

    def on_seed(self, seed: int) -> Self:
        return replace(self, seed=seed)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | ({} if "object" in self.digests else {"definition": None})

    def graph(self) -> dict[str, Any] | None:
        """The scenario's networkx graph, if it was given as one, as plain values."""
        if self.scenario.deployment.layout != "graph":
            return None
        import networkx as nx

        data = nx.node_link_data(self.scenario.graph, edges="edges")
        return json.loads(
            json.dumps(data, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
        )

    @cached_property
    def scenario_key(self) -> str:
        return _hash(self.scenario.model_dump_json(), self.graph(), self.digests.get("deployment"))

    @property
    def key(self) -> str:
        return _hash(self.scenario_key, *(getattr(self, each.name) for each in fields(self)[1:-1]))

    def run(self) -> Row:
        return self.simulate().summary

    def simulate(self, packets: bool = False) -> Result:
        """The result's summary also holds the lifetime bound."""
        router = replace(self.definition or locate(self.router, self.file), values=self.parameters)
        if not _digests(self.scenario, router, self.model).items() <= self.digests.items():
            raise FedrouteError(
                f"A worker sees other code or files for {self.router} than were planned with: "
                "give every worker the same fedroute and files, and run the command again."
            )
        network, bound_s = _network(self)
        model = Model.load(self.model) if self.model else None
        costs = {Op[name]: simulation.Cost(*cost) for name, cost in self.costs.items()}
        with open_engine(self.engine) if router.contexts else nullcontext() as engine:
            result = simulation.simulate(
                self.scenario,
                router,
                self.seed,
                network,
                engine=engine,
                model=model,
                costs=costs,
                packets=packets,
            )
        result.summary["lifetime_bound_s"] = bound_s
        return result


_networks: dict[tuple[str, int], tuple[Network, float | None]] = {}


def _network(trial: Trial) -> tuple[Network, float | None]:
    """With its bound. The latest few are kept, since every router meets the same ones."""
    key = trial.scenario_key, trial.seed
    if not (found := _networks.get(key)):
        network = resolve(trial.scenario, trial.seed)
        found = _networks[key] = network, lifetime_bound(trial.scenario, network)
        for old in list(_networks)[:-KEPT_NETWORKS]:
            _networks.pop(old, None)
    return found


def _hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _digests(scenario: Scenario, router: Router, model: Path | None) -> dict[str, str]:
    files = {"deployment": scenario.deployment.file, "router": router.file, "model": model}
    digests = {role: _file_digest(file) for role, file in files.items() if file}
    if router.contexts and not model:
        own = router.model(0) if router.model else Model.load()
        digests["model"] = hashlib.sha256(repr(own.architecture).encode() + own.masters.tobytes()).hexdigest()
    modules = {part.__module__ for part in _parts(router) if callable(part)}
    return digests | {"code": _code_digest(tuple(sorted(modules)))}


@cache
def _code_digest(modules: tuple[str, ...]) -> str:
    """Leaves out the other routers, so that editing one keeps the finished runs of the rest."""
    simulator = Path(simulation.__file__).parent
    folders = simulator, simulator / "loop", simulator / "readers", SHIPPED_MODEL.parent
    files = {*(file for folder in folders for file in folder.glob("*.py")), *sources(modules)}
    return _hash(sorted(map(_file_digest, files)))


def _file_digest(path: Path) -> str:
    status = path.stat()
    return _digest_of(path, status.st_mtime_ns, status.st_size)


@cache
def _digest_of(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
