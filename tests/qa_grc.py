"""Every definition in grc/, through GNU Radio Companion's own validator and generator."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from companion import ROOT, add_block, errors_of, generate, new_graph, platform, set_parameters
from gnuradio import adapteq

DEFINITIONS = {
    path.name.removesuffix(".block.yml"): yaml.safe_load(path.read_text())
    for folder in os.environ["GRC_BLOCKS_PATH"].split(os.pathsep)[:2]  # those of scripts/run
    for path in sorted(Path(folder).glob("*.block.yml"))
}
BLOCKS = [key for key in DEFINITIONS if not key.startswith("variable_")]
ALGORITHM = "variable_adapteq_algorithm"
TYPES = ["float", "complex"]
NUM_ITEMS = 2000

NAN, INFINITY = "float('nan')", "float('inf')"
LIMITS = [0, 1, 2, 8, 16, 64, 256, 512, 1024, 4096, 8192]
COUNTS = sorted({-1, 10**9, *LIMITS, *(limit + 1 for limit in LIMITS)})
SIZES = [-1, 0, 1e-7, 0.05, 0.2, 0.21, 1, 1.5, 2.5, 11, 2e6, 2e10, 2e12, 2e20, NAN, INFINITY]
VECTORS = ["[]", "[1]", "[1, -1] * 6", "[1] * 11", f"[{NAN}] * 11", "[2e12, 1] * 6", "[1] * 4097"]
CONSTELLATIONS = [
    *("[]", "[1]", "[1, 1]", "[-3, -1, 1, 3]", "[1j, -1j]", f"[1, {NAN}]", "[1, 2e12]"),
    *("list(range(4097))", "digital.constellation_bpsk()", "digital.constellation_8psk()"),
    *("'bpsk'", "'16-QAM'", "'256qam'", "'4pam'", "'17qam'", "3"),
]
PREAMBLE = "adapteq.Known([1, -1, -1] * 20)"
FRAMES = [
    *("[]", "'qpsk'", "adapteq.Data()", f"adapteq.Frame([{PREAMBLE}])"),
    *(
        f"adapteq.Frame([{PREAMBLE}, adapteq.Data(9, 'bpsk'), adapteq.Data(None, {last})])"
        for last in ("None", "'4pam'", "'8psk'", "'256qam'", "range(300)", "'bpsk', [1j]")
    ),
]


def trial_values(parameter):
    """Values on both sides of every limit that an argument of this kind has."""
    name, dtype = parameter.key, parameter.dtype
    if dtype.endswith("_vector"):
        return VECTORS
    if name == "constellation":
        return CONSTELLATIONS
    if name == "frame":
        return FRAMES
    if dtype == "int":
        return COUNTS
    if name == "delay":
        return [*COUNTS, 1.5]
    return SIZES if dtype in ("raw", "real") else []


def graph_around(key, type, all_ports=False):
    """The block with random symbols into it and vector sinks behind it."""
    graph = new_graph()
    add_block(graph, "import", "modules", imports="from gnuradio import digital")
    add_block(graph, "import", "numpy", imports="import numpy as np")
    block = add_block(graph, key, "block", type=type)

    def streams(ports):
        ports = [port for port in ports if port.domain == "stream"]
        return enumerate(port for port in ports if all_ports or not port.optional)

    for index, port in streams(block.sinks):
        vector = f"np.random.default_rng(0).choice([-1.0, 1.0], {NUM_ITEMS})"
        source = add_block(
            graph, "blocks_vector_source_x", f"source{index}", type=port.dtype, vector=vector
        )
        graph.connect(source.sources[0], port)
    for index, port in streams(block.sources):
        shape = {"type": port.dtype, "vlen": port.vlen}
        head = add_block(graph, "blocks_head", f"head{index}", num_items=NUM_ITEMS, **shape)
        sink = add_block(graph, "blocks_vector_sink_x", f"sink{index}", **shape)
        graph.connect(port, head.sinks[0])
        graph.connect(head.sources[0], sink.sinks[0])
    return graph, block


def disagreements(graph, block, template, names):
    """The trial values that only one of GRC and the constructor refuses."""
    found = []
    for name in names:
        parameter = block.params[name]
        default = parameter.get_value()
        for value in trial_values(parameter):
            parameter.set_value(str(value))
            block.rewrite()
            block.validate()
            refusal = constructor_refusal(graph, block.templates.render(template))
            is_valid = all("not connected" in error for error in block.get_error_messages())
            if is_valid == bool(refusal):
                found.append(f"{name}={value}: {refusal or block.get_error_messages()}")
        parameter.set_value(default)
    return found


def constructor_refusal(graph, code):
    try:
        exec(re.sub(r"self\.block( = block)?", "block", "block = " + code), dict(graph.namespace))
    except ValueError as refusal:
        return str(refusal)
    return None


@pytest.mark.parametrize("key", DEFINITIONS)
def test_the_help_names_every_parameter(key):
    definition = DEFINITIONS[key]
    assert definition["id"] == key
    labels = [each["label"] for each in definition["parameters"] if each["id"] != "type"]
    assert [label for label in labels if label not in definition["documentation"]] == []


@pytest.mark.parametrize("all_ports", [False, True])
@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("key", BLOCKS)
def test_an_untouched_block_validates_and_runs(key, type, all_ports, tmp_path):
    graph, block = graph_around(key, type, all_ports)
    assert errors_of(graph) == []
    top = generate(graph, tmp_path)()
    for callback in block.get_callbacks():
        exec(callback, {"self": top, "adapteq": adapteq})
    top.run()

    output = np.array(top.sink0.data())
    assert len(output) == NUM_ITEMS and np.isfinite(output).all()
    if key.endswith("_equalizer") and type == "float":
        assert np.abs(output[-500:]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("key", BLOCKS)
def test_the_asserts_refuse_what_the_constructor_refuses(key, type):
    graph, block = graph_around(key, type)
    names = [parameter["id"] for parameter in DEFINITIONS[key]["parameters"]]
    found = disagreements(graph, block, "make", names)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("rule", ["smzep", "smee"])
@pytest.mark.parametrize("stock", ["linear", "decision_feedback"])
def test_an_untouched_algorithm_runs_in_the_stock_equalizers(rule, stock, tmp_path):
    graph = new_graph()
    add_block(graph, ALGORITHM, "algorithm", rule=rule)
    points = f"[1 + 1j, -1 + 1j, -1 - 1j, 1 + 1j, 1 - 1j] * {NUM_ITEMS}"
    source = add_block(graph, "blocks_vector_source_x", "source", vector=points, repeat=False)
    taps = {"num_taps": 5} if stock == "linear" else {"num_taps_fwd": 5, "num_taps_rev": 2}
    equalizer = add_block(graph, f"digital_{stock}_equalizer", "eq", sps=1, alg="algorithm", **taps)
    set_parameters(equalizer, training_start_tag="")
    sink = add_block(graph, "blocks_vector_sink_x", "sink")
    graph.connect(source.sources[0], equalizer.sinks[0])
    graph.connect(equalizer.sources[0], sink.sinks[0])
    assert errors_of(graph) == []
    top = generate(graph, tmp_path)()
    top.run()
    radius = abs(graph.evaluate("digital.constellation_qpsk().points()[0]"))
    assert np.abs(top.sink.data()[-500:]) == pytest.approx(radius, rel=0.1)


def test_the_algorithm_asserts_refuse_what_its_constructor_refuses():
    graph = new_graph()
    block = add_block(graph, ALGORITHM, "block")
    assert disagreements(graph, block, "var_make", ["step_size", "kernel_size"]) == []


def test_every_rule_has_a_block():
    assert {f"adapteq_{rule}_equalizer" for rule in adapteq.RULES} <= set(BLOCKS)


@pytest.mark.parametrize("key", BLOCKS)
def test_a_new_block_is_complex(key):
    assert add_block(new_graph(), key, "block").params["type"].get_value() == "complex"


@pytest.mark.parametrize("rule", adapteq.RULES)
def test_frame_variables_reach_the_equalizer(rule, tmp_path):
    """The variables are added last first, so GRC must sort them."""
    graph, block = graph_around(f"adapteq_{rule}_equalizer", "complex", all_ports=True)
    add_block(graph, "variable_adapteq_frame", "burst", segments="[preamble, header, payload]")
    add_block(graph, "variable_adapteq_data", "payload", length=300, constellation="'8psk'")
    add_block(graph, "variable_adapteq_data", "header", length=40, constellation="'bpsk'")
    add_block(graph, "variable_adapteq_known", "preamble", symbols="[1, -1, -1] * 20")
    set_parameters(block, frame="burst")
    graph.rewrite()
    for index, port in enumerate(block.sources):
        for name in (f"head{index}", f"sink{index}") if port.domain == "stream" else ():
            set_parameters(graph.get_block(name), vlen=port.vlen)
    assert errors_of(graph) == []
    top = generate(graph, tmp_path)()
    assert [type(part).__name__ for part in top.burst.segments] == ["Known", "Data", "Data"]
    top.run()  # connecting has checked the width of the soft bits

    for other, value in {"constellation": "'qpsk'", "training_sequence": "[1] * 60"}.items():
        default = block.params[other].get_value()
        set_parameters(block, **{other: value})
        assert "frame is None or (constellation is None" in "".join(errors_of(graph))
        set_parameters(block, **{other: default})


@pytest.mark.parametrize(
    ("kind", "field", "value", "reason"),
    [
        ("known", "symbols", "[]", "len(symbols) >= 1"),
        ("known", "symbols", f"[{NAN}]", "1e12"),
        ("data", "length", "0", "at least 1"),
        ("data", "constellation", "'17qam'", "one of bpsk"),
        ("data", "scrambler", "[2]", "of magnitude 1"),
        ("data", "bit_scrambler", "[4]", "from 0 to 3"),
        ("frame", "segments", "[1, -1]", "a list of Known and Data"),
        ("frame", "repeat_from", "1", "repeat_from is 1"),
    ],
)
def test_a_bad_frame_variable_says_why(kind, field, value, reason):
    graph = new_graph()
    block = add_block(graph, f"variable_adapteq_{kind}", "part")
    assert errors_of(graph) == []
    set_parameters(block, **{field: value})
    assert reason in "".join(errors_of(graph))


def test_a_flowgraph_saved_by_0_1_keeps_its_meaning(tmp_path):
    """GRC saved each block of version 0.1.0 with its defaults, which were Float."""
    path = ROOT / "tests" / "data" / "defaults_v1.grc"
    saved, graph = yaml.safe_load(path.read_text()), platform().make_flow_graph(str(path))
    assert errors_of(graph) == [] and len(graph.connections) == len(saved["connections"])
    for block in saved["blocks"]:
        now = graph.get_block(block["name"]).export_data()["parameters"]
        assert block["parameters"].items() <= now.items()

    top = generate(graph, tmp_path)()
    top.run()
    samples = adapteq.Channel().process(np.float32(top.symbols))
    for rule in ("smzep", "smee", "lms", "rmc", "mlse", "neural"):
        expected = adapteq.Equalizer(rule).process(samples)
        assert getattr(top, f"{rule}_sink").data()[: len(samples)] == expected.tolist()
