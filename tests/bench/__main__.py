"""Times catagent from a userscript in a real browser: python3 tests/run.py bench [WORKLOAD...]"""

import argparse
from functools import partial

from bench import features, host, targets, tokens


def main():
    parser = argparse.ArgumentParser(prog="tests/run.py bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--runs", type=int, default=3, help="of the workloads with targets")
    parser.add_argument("--parts", default="", help="of `features` or `scale`, such as files,paced")
    parser.add_argument(
        "--firefox", action="store_true", help="for those with targets, `features` and `scale`"
    )
    options = parser.parse_args()
    others = {
        "tokens": tokens.measure,
        "wires": targets.time_wires,
        "busy": targets.time_busy_turn,
        "pages": targets.time_page_loads,
        "start": host.time_host_start,
        "memory": host.measure_host_memory,
        "commands": host.time_commands,
        "features": partial(features.time_features, options.parts, options.firefox),
        "scale": partial(features.time_scale, options.parts, options.firefox),
        "options": features.time_options_page,
    }
    known = [*targets.WORKLOADS, *others]
    chosen = [
        name
        for given in options.workloads or known
        for name in (targets.WORKLOADS if given == "targets" else [given])
    ]
    if unknown := set(chosen) - set(known):
        parser.error(f"no such workload: {', '.join(unknown)}. There are: targets, {', '.join(known)}")
    if set(chosen) & set(targets.WORKLOADS):
        targets.time_workloads(chosen, options.runs, options.firefox)
    for name in filter(others.__contains__, chosen):
        others[name]()


main()
