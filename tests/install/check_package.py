"""Check that Python and GRC find the installation under a prefix, with every block in a folder."""

import sys
from pathlib import Path

from gnuradio import adapteq, gr
from gnuradio.grc.core.platform import Platform

prefix, definitions = map(Path, sys.argv[1:])
package = Path(adapteq.__file__).parent
assert package.is_relative_to(prefix), f"Python imports {package}"
assert (package / "_native.pyi").exists() and (package / "py.typed").exists()
libraries = [
    line
    for line in Path("/proc/self/maps").read_text().splitlines()
    if "libgnuradio-adapteq" in line
]
assert libraries and all(str(prefix.resolve()) in line for line in libraries), libraries

platform = Platform(version=gr.version(), prefs=gr.prefs())
platform.build_library()
expected = {path.name.removesuffix(".block.yml") for path in definitions.glob("*.block.yml")}
assert expected and expected <= set(platform.blocks), expected - set(platform.blocks)
print(f"GNU Radio {gr.version()} imports the package, and GRC has its {len(expected)} blocks")
