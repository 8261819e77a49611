#!/usr/bin/env python3
"""Runs the benchmarks, and rewrites their tables and plots in docs/performance.md and ../results.md."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from figures import FIGURES
from runs import CORES, Figure, Measurement, Run

ROOT = Path(__file__).resolve().parents[3]
MANUAL = ROOT / "docs" / "performance.md"
RESULTS = ROOT / "examples" / "benchmarks" / "results.md"


def output_of(command: list[str]) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    except FileNotFoundError:
        return ""


def find_gpu() -> str:
    return output_of(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).partition("\n")[0]


def lack_for(figure: Figure, build: Path) -> str:
    if figure.scalars != output_of([str(build / "bin" / "petscmxp-config"), "--scalars"]):
        return f"a build with {figure.scalars} scalars"
    if figure.needs_gpu and not find_gpu():
        return "a GPU"
    return f"{figure.cores} cores" if CORES < figure.cores else ""


def describe_machine(figure: Figure, build: Path) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = f"{CORES} cores of {model[1] if model else 'an unnamed CPU'}"
    petsc = output_of([str(build / "bin" / "petscmxp-config"), "--petsc"]).partition(" ")[0]
    return ", ".join([find_gpu()] * figure.needs_gpu + [cpu, f"PETSc {petsc}"])


def execute(run: Run, build: Path, scratch: Path) -> tuple[str, str]:
    """Shows and returns what the run prints, and the JSON that petscmxp-solve wrote."""
    program, *arguments = shlex.split(run.command)
    arguments = [os.path.expandvars(argument) for argument in arguments]
    results = scratch / "results.json"
    results.write_text("[]")
    if program == "petscmxp-solve":
        arguments += ["-json", str(results)]
    if program == "bench_elasticity":
        arguments += ["-dll_append", str(build / "lib" / "libpetscmxp.so")]
    launcher = ["mpiexec", "--oversubscribe", "-n", str(run.ranks)] * (run.ranks > 1)
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": str(run.blas_threads)}
    lines = []
    with subprocess.Popen([*launcher, build / "bin" / program, *arguments], env=environment, text=True,
                          stdout=subprocess.PIPE) as process:
        for line in process.stdout or []:
            print("   ", line, end="", flush=True)
            lines.append(line)
    if process.returncode != 0 and not run.may_fail:
        raise RuntimeError(f"{run.command} failed")
    return "".join(lines), results.read_text()


def measure(figure: Figure, build: Path, folder: Path) -> None:
    outputs = [execute(run, build, folder) for run in figure.runs]
    (folder / "results.json").unlink()
    record = {"machine": describe_machine(figure, build),
              "texts": [text for text, _ in outputs],
              "systems": [system for _, results in outputs for system in json.loads(results)]}
    (folder / f"{figure.name}.json").write_text(json.dumps(record, indent=1))


def replace_region(page: Path, name: str, parts: list[str]) -> None:
    region = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, count = region.subn(lambda match: match[1] + "\n\n".join(parts) + "\n" + match[2], page.read_text())
    if count != 1:
        raise RuntimeError(f"{page} has no place for {name}")
    page.write_text(content)


def render(figure: Figure, folder: Path) -> None:
    measured = Measurement(**json.loads((folder / f"{figure.name}.json").read_text()))
    for page, show in ((MANUAL, figure.table), (RESULTS, figure.details)):
        if not show:
            continue
        parts = [show(measured)]
        if figure.plot:
            picture = page.parent / "plots" / f"{figure.name}.svg"
            picture.parent.mkdir(exist_ok=True)
            picture.write_text(figure.plot(measured))
            parts.append(f"![The table above as a plot](plots/{picture.name})")
        replace_region(page, figure.name, [*parts, f"*`{figure.name}`: {measured.machine}.*"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FIGURE", help="all that this machine can run, if none is named")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="for the GPU figures, with a CUDA PETSc")
    parser.add_argument("--records", type=Path, help="where the measurements are kept (BUILD/benchmarks)")
    parser.add_argument("--only", choices=["list", "measure", "render"], help="list shows each figure's commands")
    options = parser.parse_args()
    folder = options.records or options.build / "benchmarks"
    if unknown := set(options.names) - {figure.name for figure in FIGURES}:
        parser.error(f"no figure is called {', '.join(sorted(unknown))}; see --only list")

    failures = 0
    for figure in FIGURES:
        if options.names and figure.name not in options.names:
            continue
        print(figure.name, flush=True)
        if options.only == "list":
            print("".join(f"    {run}\n" for run in figure.runs), end="")
        elif options.only != "render" and not options.names and (lack := lack_for(figure, options.build)):
            print(f"    left as it is, since it needs {lack}")
        else:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                if options.only != "render":
                    measure(figure, options.build.resolve(), folder.resolve())
                if options.only != "measure":
                    render(figure, folder)
            except (OSError, RuntimeError) as error:
                print(f"    {error}", file=sys.stderr)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
