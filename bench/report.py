#!/usr/bin/python3 -B
"""Turns the JSON of compare.py into the table and the plot of docs/performance.md."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

Times = dict[tuple[str, str, str], float]
PHASES = ("run", "build")


def table(times: Times, drivers: list[str], kernels: list[str]) -> str:
    subject = drivers[0]
    columns = [(driver, phase) for phase in PHASES for driver in drivers]
    rows = [["ms", *(f"{phase}, {driver}" for driver, phase in columns)], ["---", *["--:"] * len(columns)]]
    for kernel in kernels:
        rows.append([f"`{kernel}`", *(f"{1000 * times[driver, kernel, phase]:.1f}" for driver, phase in columns)])
    for name, summarise in (("Ratio, geometric mean", geometric_mean), ("Ratio, worst", min)):
        row = [name]
        for driver, phase in columns:
            ratios = [times[driver, kernel, phase] / times[subject, kernel, phase] for kernel in kernels]
            row.append("" if driver == subject else f"**{summarise(ratios):.2f}**")
        rows.append(row)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(times: Times, drivers: list[str], kernels: list[str], path: Path) -> None:
    from matplotlib import pyplot, ticker

    subject, *peers = drivers
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 1.2 + 0.25 * len(kernels)), sharey=True, layout="constrained")
    for panel, phase in zip(panels, PHASES, strict=True):
        for peer, marker in zip(peers, "osD^", strict=False):
            ratios = [times[peer, kernel, phase] / times[subject, kernel, phase] for kernel in kernels]
            panel.plot(ratios, kernels, marker, label=peer)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(xscale="log", xlabel=f"The peer's {phase} time over {subject}'s")
        panel.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
        panel.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        panel.xaxis.set_minor_formatter(ticker.NullFormatter())
        panel.grid(alpha=0.3)
    panels[0].invert_yaxis()
    panels[1].legend(loc="upper left", bbox_to_anchor=(0.05, 1))
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--plot", type=Path, help="also draw the ratios here; needs matplotlib")
    options = parser.parse_args()
    rows = json.loads(options.json.read_text())["seconds"]
    times = {(driver, kernel, phase): time for driver, kernel, phase, time in rows}
    drivers, kernels = (list(dict.fromkeys(key[part] for key in times)) for part in (0, 1))
    print(table(times, drivers, kernels))
    if options.plot:
        plot(times, drivers, kernels, options.plot)


main()
