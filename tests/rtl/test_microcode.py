"""Properties of every path through the microcode, whatever the frame holds."""

from dataclasses import replace

import networkx as nx
import pytest

from fedroute.model.config import COMPACT, PRESETS
from fedroute.model.errors import FedrouteError
from fedroute.rtl.control.assembler import Assembler, Variable
from fedroute.rtl.control.instructions import Branch, Operation, Region, Sink, Source
from fedroute.rtl.control.microcode import microcode
from fedroute.tb.formal.flow import Flow

CONFIGS = [*PRESETS.values(), replace(COMPACT, max_inputs=32, max_width=64, max_parameters=4096)]
LASTING = [
    *(variable for variable in Variable if variable < Variable.HEAD),
    *(Region.GLOBAL, Region.ROWS, Sink.COMMIT, Sink.CLEAR, Sink.MASTER),
    *map(Sink, range(Sink.WRITE, Sink.SHIFTS + 1)),
]


@pytest.mark.parametrize("config", CONFIGS)
def test_nothing_that_lasts_is_stored_unless_the_crc_has_passed(config):
    flow = Flow(microcode(config))

    def lasting(points):
        return [point for point in points if any(flow.words[point.address].sink is each for each in LASTING)]

    assert len(lasting(nx.descendants(flow.graph, flow.idle))) > 20
    for point in list(flow.graph):
        if flow.words[point.address].source is Source.VERDICT:
            assert flow.words[point.address + 1].branch == Branch.NONZERO
            flow.graph.remove_edge(*(point._replace(address=point.address + ahead) for ahead in (1, 2)))
    assert lasting(nx.descendants(flow.graph, flow.idle)) == []


@pytest.mark.parametrize("config", CONFIGS)
def test_every_edge_that_closes_no_loop_lowers_the_rank(config):
    flow = Flow(microcode(config))
    ranks = flow.ranks()
    rising = {point for point, following in flow.graph.edges if ranks[following] >= ranks[point]}
    assert {point for point in rising if not flow.words[point.address].changes} == {flow.idle}


@pytest.mark.parametrize("config", CONFIGS)
def test_the_fedavg_unit_is_used_in_the_order_that_its_proof_assumes(config):
    flow, order = Flow(microcode(config)), (Sink.CODE, Sink.ORIGIN, Source.SCALED, Sink.MODE, Sink.COMMIT)
    uses = {
        point: port.name
        for point in flow.graph
        for port in order
        if flow.words[point.address].source is port or flow.words[point.address].sink is port
    }
    between = nx.restricted_view(flow.graph, [], list(flow.graph.out_edges(list(uses))))
    pairs = {
        (name, uses[later])
        for point, name in uses.items()
        for following in flow.graph[point]
        for later in ({following} | nx.descendants(between, following)) & set(uses)
    }
    assert {later for name, later in pairs if name == "CODE"} == {"ORIGIN"}
    assert {name for name, later in pairs if later == "ORIGIN"} == {"CODE"}
    assert {name for name, later in pairs if later == "SCALED"} == {"ORIGIN"}


def test_a_loop_without_a_counter_has_no_rank():
    program = microcode(COMPACT)
    program.labels["seal"] = program.labels["IDENTIFY"]
    with pytest.raises(FedrouteError, match="may never end"):
        Flow(program).ranks()


def test_the_assembler_refuses_to_read_what_is_still_being_stored():
    program = Assembler()
    program.do(Operation.LOAD, 1, to=Variable.WORD)
    program.load(Variable.WORD)
    with pytest.raises(ValueError, match="straight after"):
        program.assemble()
