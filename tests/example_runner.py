"""Runs a compiled Qt example off screen and unthrottled, and prints what it produced as JSON.

Arguments: the program, the number of symbols, then the outputs to watch, as ID or ID:PORT.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from gnuradio import adapteq, blocks
from PyQt5 import Qt


def watch(top, output, num_items):
    name, _, port = output.partition(":")
    block = getattr(top, name)
    size = block.output_signature().sizeof_stream_item(0)
    sink = blocks.vector_sink_c() if size == 8 else blocks.vector_sink_f()
    top.connect((block, int(port or 0)), blocks.head(size, num_items), sink)
    return sink


def main(program, num_items, *outputs):
    application = Qt.QApplication(["example", "-platform", "offscreen"])
    name = Path(program).stem
    sys.path.insert(0, str(Path(program).parent))
    top = getattr(importlib.import_module(name), name)()
    top.throttle.set_sample_rate(1e9)
    probes = {output: watch(top, output, int(num_items)) for output in outputs}
    top.start()
    while any(sink.nitems_read(0) < int(num_items) for sink in probes.values()):
        application.processEvents()
        time.sleep(0.01)
    top.stop()
    top.wait()

    report = {}
    for name, sink in probes.items():
        tags = [tag.offset for tag in sink.tags() if str(tag.key) in ("train", "corr_est")]
        report[name] = {"tags": tags, "last": float(np.median(np.real(sink.data()[-2000:])))}
    for name, block in vars(top).items():
        if isinstance(block, adapteq.error_rate_meter):
            report[name] = {"scored": block.scored, "rate": block.errors / max(block.scored, 1)}
    print(json.dumps(report), flush=True)
    # Python frees the application and its widgets in no set order, which now and then crashes.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
