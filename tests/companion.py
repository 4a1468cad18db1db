"""GNU Radio Companion without its window."""

import functools
import inspect
import runpy
from pathlib import Path

from gnuradio import gr
from gnuradio.grc.core.platform import Platform

ROOT = Path(__file__).resolve().parents[1]


@functools.cache
def platform():
    versions = (gr.major_version(), gr.api_version(), gr.minor_version())
    settings = {"prefs": gr.prefs(), "version": gr.version(), "version_parts": versions}
    if "install_prefix" in inspect.signature(Platform.Config).parameters:  # not in 3.10.5
        settings["install_prefix"] = gr.prefix()
    loaded = Platform(name="tests", **settings)
    loaded.build_library()
    return loaded


def new_graph():
    graph = platform().make_flow_graph()
    graph.import_data(platform().parse_flow_graph(""))
    set_parameters(graph.options_block, id="trial", generate_options="no_gui", run_options="run")
    return graph


def set_parameters(block, **parameters):
    for name, value in parameters.items():
        block.params[name].set_value(str(value))


def add_block(graph, key, name, **parameters):
    block = graph.new_block(key)
    set_parameters(block, id=name, **parameters)
    graph.rewrite()
    return block


def errors_of(graph):
    graph.rewrite()
    graph.validate()
    return graph.get_error_messages()


def generate(graph, folder):
    """Write the graph's program, valid or not, and return its top block's class."""
    generator = platform().Generator(graph, str(folder))
    generator.write()
    return runpy.run_path(generator.file_path)[graph.get_option("id")]
