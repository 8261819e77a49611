"""What a figure is made of."""

import os
from dataclasses import dataclass
from typing import Any, Callable, Optional

CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    command: str
    ranks: int = 1
    blas_threads: int = 1
    may_fail: bool = False  # an unsolved system is then a result

    def __str__(self) -> str:
        return f"OPENBLAS_NUM_THREADS={self.blas_threads} " + f"mpiexec -n {self.ranks} " * (self.ranks > 1) + self.command


@dataclass
class Measurement:
    machine: str
    texts: list[str]  # what each run printed
    systems: list[dict[str, Any]]  # from the JSON of all runs of petscmxp-solve

    def merged(self, without: str) -> "Measurement":
        """With each system once, holding the trials of all its runs."""
        systems: dict[str, dict[str, Any]] = {}
        for system in self.systems:
            if system["system"] != without:
                systems.setdefault(system["system"], system | {"trials": []})["trials"] += system["trials"]
        return Measurement(self.machine, self.texts, list(systems.values()))


@dataclass
class Figure:
    name: str
    runs: list[Run]
    table: Optional[Callable[[Measurement], str]] = None  # for the manual
    plot: Optional[Callable[[Measurement], str]] = None
    details: Optional[Callable[[Measurement], str]] = None  # for results.md
    cores: int = 1  # the fewest on which its timings mean something

    @property
    def needs_gpu(self) -> bool:
        return not self.name.startswith("cpu-")

    @property
    def scalars(self) -> str:
        return "complex" if self.name.endswith("-complex") else "real"
