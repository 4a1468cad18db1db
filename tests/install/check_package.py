"""Check that Python takes the package and its library from the prefix that is named."""

import sys
from pathlib import Path

from gnuradio import adapteq, gr

prefix = Path(sys.argv[1]).resolve()
package = Path(adapteq.__file__).resolve().parent
assert package.is_relative_to(prefix), f"Python imports {package}"
assert (package / "_native.pyi").exists() and (package / "py.typed").exists()
mapped = Path("/proc/self/maps").read_text().splitlines()
libraries = [line for line in mapped if "libgnuradio-adapteq" in line]
assert libraries and all(str(prefix) in line for line in libraries), libraries
print(f"GNU Radio {gr.version()} imports {package}")
