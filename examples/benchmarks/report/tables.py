"""Markdown tables of measurements."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Optional

from readers import dense_rows, gather_rates, number, sections
from runs import Measurement

Row = dict[str, object]

# GB/s, from NVIDIA's data sheets.
MEMORY_BANDWIDTH = {"H100 80GB HBM3": 3350, "H200": 4800}


def table(rows: Iterable[Row]) -> str:
    """Columns without any value are left out."""
    listed = list(rows)
    names = [name for name in dict.fromkeys(name for row in listed for name in row)
             if any(row.get(name) is not None for row in listed)]
    cells = [["" if row.get(name) is None else str(row[name]) for name in names] for row in listed]
    return "\n".join(f"| {' | '.join(line)} |" for line in [names, ["---"] * len(names), *cells])


def rounded(value: Optional[float]) -> Optional[str]:
    if value is None:
        return None
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def seconds(trial: dict[str, Any]) -> float:
    return float(trial["set_up_seconds"] + trial["solve_seconds"])


def verbatim(measured: Measurement) -> str:
    return "```\n" + "\n".join(measured.texts).strip() + "\n```"


def dense(measured: Measurement, flops_per_operation: int = 1) -> str:
    return table({
        "Matrix": row.problem, "n": row.size, "Right-hand sides": row.columns if row.columns > 1 else None,
        "CPU FP64, ms": rounded(row.cpu), "cuSOLVER FP64, ms": rounded(row.fp64), "Plugin, ms": rounded(row.mixed),
        "Ratio": f"**{row.fp64 / row.mixed:.2f}**", "Over IRS": rounded(row.irs and row.irs / row.mixed),
        "TFLOP/s": rounded(flops_per_operation * row.size**3 * (1 if "matern" in row.problem else 2) / 3e9 / row.mixed)
                   if row.columns == 1 else None,
        "Iterations": row.iterations if row.columns == 1 else None,
        "FP64 error": f"{row.fp64_error:.0e}", "Error": f"{row.error:.0e}",
        "Memory": f"{row.memory:.2f}" if row.size >= 16384 else None, "From the host, ms": rounded(row.from_host),
    } for row in dense_rows(measured.texts))


def cpu_columns(measured: Measurement) -> str:
    return table({"Problem": f"`{name}`", "Right-hand sides": columns, "LAPACK, ms": fp64, "Plugin, ms": mixed,
                  "Ratio": f"**{ratio}**", "FP64 error": f"{float(fp64_error):.0e}", "Error": f"{float(error):.0e}"}
                 for name, columns, fp64, mixed, ratio, fp64_error, error
                 in (line.split() for text in measured.texts for line in text.splitlines()[1:]))


def formats(measured: Measurement) -> str:
    rows: dict[str, Row] = {}
    for system in measured.systems:
        for trial in system["trials"]:
            name = f"`{trial['solver'].split()[-1]}`"
            rows.setdefault(name, {"Format": name})[f"`{system['system'].split(':')[0]}`"] = (
                trial["iterations"] if trial["outcome"] in ("converged", "floor") else
                "fails" if trial["outcome"] == "diverged" else trial["outcome"])
    return table(rows.values())


def products(measured: Measurement) -> str:
    """The program's first table, which is for this GPU's own kernels. Its columns have fixed widths."""
    _, heading, *lines = sections(measured.texts[0])[0]
    kernel = heading.index("kernel")
    return table({"Format": f"`{words[0]}`", "Scales": words[1],
                  **dict(zip(["Product, TFLOP/s", "With conversion", "cuBLASLt without scales"], words[3:]))}
                 for words in (line[:kernel].split() for line in lines))


def spmv_matrices(measured: Measurement) -> Iterator[tuple[str, str, dict[str, list[str]]]]:
    """Each matrix's name and heading, and the columns for each format."""
    for heading, _, _, *lines in sections(measured.texts[0]):
        rows = (line.replace("|", "").split() for line in lines)
        yield f"`{heading.split(':')[0]}`", heading, {words[0]: words[1:] for words in rows}


def spmv(measured: Measurement) -> str:
    ratios = table({"Matrix": name, "Entries": f"{number(r'([0-9]+) entries', heading) / 1e6:.1f} M",
                    "cuSPARSE, µs": rounded(number(r"cuSPARSE (\S+)", heading)),
                    **{f"`{format}`": f"**{words[1]}** ({words[2]})" for format, words in found.items()}}
                   for name, heading, found in spmv_matrices(measured))
    return f"{ratios}\n\nA copy moves {number(r'copy ([0-9]+)', measured.texts[0]):.0f} GB/s."


def spmv_kernels(measured: Measurement) -> str:
    return table({"Matrix": name, "Format": f"`{format}`",
                  **dict(zip(["`plain`, µs", "`readonly`", "`texture`", "Kokkos"], found[format][4:8])),
                  "Conversion": f"{float(found[format][9]) / float(found['fp64'][0]):.0f}",
                  "Refresh": f"{float(found[format][10]) / float(found['fp64'][0]):.1f}"}
                 for name, _, found in spmv_matrices(measured) for format in ("fp64", "fp32"))


def cpu_spmv(measured: Measurement) -> str:
    rows: list[Row] = []
    for heading, *lines in sections("\n" + measured.texts[0]):
        row: Row = {"Matrix": f"`{heading.split(':')[0]}`", "AIJ, ms": number(r"AIJ (\S+)", heading)}
        for line in lines:
            kernel, format = (re.findall(pattern, line)[0] for pattern in ("avx512|avx2|portable", r"fp\d\d"))
            row[f"`{format}`, {kernel}"] = f"{number(r'ratio +([0-9.]+)', line):.2f}"
        rows.append(row)
    return table(rows)


def gathers(measured: Measurement) -> str:
    rates = table({"Type": name, "Stride": stride,
                   **{f"Blocks of {block}": " / ".join(f"{rate:.0f}" for rate in by_stride[stride][3 * k:3 * k + 3])
                      for k, block in enumerate((32, 128, 512))}}
                  for name, by_stride in gather_rates(measured.texts[0]).items() for stride in (1, 2, 8, 32))
    offsets = table({"FP32 product": line.split(":")[0].strip(), "Table in the cache, µs": line.split()[-2],
                     "In shared memory, µs": line.split()[-1]} for line in sections(measured.texts[0])[0][1:])
    return f"{offsets}\n\n{rates}"


def share_of_bandwidth(machine: str, system: dict[str, Any], trial: dict[str, Any]) -> Optional[str]:
    """An iteration of CG on a grid moves the strict upper triangle in FP32, a bit an entry, and 9 FP32 vectors."""
    limit = next((rate for name, rate in MEMORY_BANDWIDTH.items() if name in machine), None)
    moved = 2 * (system["entries"] - system["rows"]) + system["entries"] / 7 + 36 * system["rows"]
    is_real_grid = system["system"].startswith("diffusion")
    if not limit or not is_real_grid or moved < 2e8:  # a smaller one finds much in the cache
        return None
    return f"{moved * trial['iterations'] / seconds(trial) / (1e9 * limit):.0%}"


def beside_native(measured: Measurement) -> str:
    is_parallel = any(system["ranks"] > 1 for system in measured.systems)
    return table({
        "Problem": f"`{system['system']}`", "Ranks": system["ranks"] if is_parallel else None,
        "Solver": f"`{plugin['solver']}`", "Native, s": rounded(seconds(native)), "Plugin, s": rounded(seconds(plugin)),
        "Ratio": f"**{plugin['ratio']:.2f}**" if plugin["ratio"] else plugin["outcome"],
        "Native iterations": native["iterations"], "Iterations": plugin["iterations"],
        "Residual": f"{plugin['residual']:.0e}", "Of the bandwidth": share_of_bandwidth(measured.machine, system, plugin),
    } for system in measured.systems for native, plugin in zip(system["trials"][::2], system["trials"][1::2]))


def phases(trial: dict[str, Any]) -> Row:
    return {"Set-up, s": rounded(trial["set_up_seconds"]), "Solve, s": rounded(trial["solve_seconds"])}


def against(native: dict[str, Any], trial: dict[str, Any]) -> Row:
    return {**phases(trial), "Iterations": trial["iterations"],
            "Solve ratio": f"{native['solve_seconds'] / trial['solve_seconds']:.2f}",
            "Total ratio": f"**{seconds(native) / seconds(trial):.2f}**"}


def multigrid(measured: Measurement) -> str:
    """Ratios are to each problem's first solver."""
    return table({"Problem": f"`{system['system']}`", "Ranks": None if trial["gpu"] else system["ranks"],
                  "Solver": f"`{trial['solver'].split(' -pc_')[0]}`", **against(system["trials"][0], trial),
                  "Residual": f"{trial['residual']:.0e}"}
                 for system in measured.systems for trial in system["trials"])


def elasticity(measured: Measurement) -> str:
    timed = [text.partition("The timed run:")[2] for text in measured.texts]
    trials = [{"set_up_seconds": number(r"^ *\d+: +Setup: (\S+)", text),
               "solve_seconds": number(r"^ *\d+: +Solve: (\S+)", text),
               "iterations": int(number(r"converged due to CONVERGED_\w+ iterations (\d+)", text))} for text in timed]
    names = [" ".join(re.findall(r"^-(?:ksp|pc)_type (\w+)", text, re.MULTILINE)) for text in timed]
    return table({"Solver": f"`{name}`", **against(trials[0], trial)} for name, trial in zip(names, trials))


def times(measured: Measurement) -> str:
    return table({"Problem": f"`{system['system']}`", "Set-up, ms": rounded(1e3 * trial["set_up_seconds"]),
                  "Solve, ms": rounded(1e3 * trial["solve_seconds"]), "Iterations": trial["iterations"],
                  "GPU bytes a row": rounded(trial["gpu_bytes"] / system["rows"]) if trial["gpu"] else None}
                 for system in measured.systems for trial in system["trials"])


def direct(measured: Measurement) -> str:
    return table({"Problem": f"`{system['system']}`", "Solver": f"`{trial['solver']}`", **phases(trial),
                  "Residual": f"{trial['residual']:.0e}",
                  "MB": rounded(trial["gpu_bytes" if trial["gpu"] else "host_bytes"] / 1e6)}
                 for system in measured.systems for trial in system["trials"])


def dense_ranks(measured: Measurement) -> str:
    """Trials alternate between native PETSc and the plugin, whether or not they come from one run."""
    trials = [(system, trial) for system in measured.systems for trial in system["trials"]]
    return table({
        "Problem": f"`{system['system']}`", "Ranks": system["ranks"], "Solver": f"`{plugin['solver']}`",
        "Native, s": rounded(seconds(native)), "Plugin, s": rounded(seconds(plugin)),
        "Ratio": f"**{seconds(native) / seconds(plugin):.2f}**", "Residual": f"{plugin['residual']:.0e}",
        "MB a rank": rounded(plugin["host_bytes"] / system["ranks"] / 1e6),
    } for (_, native), (system, plugin) in zip(trials[::2], trials[1::2]))


def traffic(trial: dict[str, Any], phase: str, steps: float, unit: str) -> Row:
    return {f"Messages {unit}": rounded(trial[f"{phase}_messages"] / steps),
            f"kB {unit}": rounded(trial[f"{phase}_bytes"] / steps / 1e3)}


def sparse_traffic(measured: Measurement) -> str:
    return table({"Solver": f"`{trial['solver']}`", "Iterations": trial["iterations"],
                  **traffic(trial, "solve", trial["iterations"], "an iteration"),
                  "Reductions an iteration": rounded(trial["solve_collectives"] / trial["iterations"])}
                 for system in measured.systems for trial in system["trials"])


def dense_traffic(measured: Measurement) -> str:
    rows: list[Row] = []
    for system in measured.systems:
        trial = system["trials"][0]
        _, pc, *words = trial["solver"].split()
        options = dict(zip(words[::2], words[1::2]))
        height = int(options["-pc_mxp_grid_rows"])
        rows.append({"Solver": f"`{pc}`", "Format": f"`{options['-pc_mxp_format']}`",
                     "Grid": f"{height} x {system['ranks'] // height}",
                     **traffic(trial, "set_up", system["rows"] / int(options["-pc_mxp_grid_block"]), "a panel"),
                     **traffic(trial, "solve", trial["iterations"], "an iteration"),
                     "Collectives an iteration": rounded(trial["solve_collectives"] / trial["iterations"])})
    return table(rows)


def matrices(measured: Measurement) -> str:
    def cell(trial: dict[str, Any]) -> str:
        suffixes = {"converged": "", "floor": "f", "near": "n", "INACCURATE": "!"}
        return f"{trial['iterations']}{suffixes[trial['outcome']]}" if trial["outcome"] in suffixes else "–"

    return table({"Matrix": system["system"], "Rows": system["rows"],
                  **{f"`{plugin['solver']}`": f"{cell(plugin)} / {cell(native)}"
                     for native, plugin in zip(system["trials"][::2], system["trials"][1::2])}}
                 for system in measured.systems if "trials" in system)


def matrices_summary(measured: Measurement) -> str:
    """From the tallies that end the tool's output."""
    rows: list[Row] = []
    for heading, both, *others in sections(measured.texts[0].rpartition("|")[2]):
        plugin, native = heading.split(" against ")
        neither, only_plugin, only_native, false_claims = (line.partition(":")[2].strip() for line in others)
        rows.append({"Solver": f"`{plugin}`", "Native": f"`{native}`",
                     **dict(zip(["Both converge", "Iteration ratio", "Speed ratio", "Slower on"],
                                re.findall(r"[\d.]+", both))),
                     "Only the plugin": only_plugin, "Only native": only_native, "Neither": neither,
                     "Wrongly called converged": false_claims})
    return table(rows)
