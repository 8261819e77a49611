"""Numbers from what the benchmark programs print."""

import re
from dataclasses import dataclass
from typing import Optional


def number(pattern: str, text: str) -> float:
    found = optional_number(pattern, text)
    if found is None:
        raise RuntimeError(f"nothing matches {pattern!r} in:\n{text}")
    return found


def optional_number(pattern: str, text: str) -> Optional[float]:
    match = re.search(pattern, text, re.MULTILINE)
    return float(match[1]) if match else None


@dataclass
class DenseRow:
    """A line of dense_benchmark. Times are in milliseconds."""

    problem: str
    size: int
    columns: int
    fp64: float
    mixed: float
    iterations: int
    fp64_error: float
    error: float
    memory: float
    irs: Optional[float]
    cpu: Optional[float]
    from_host: Optional[float]  # ms


def dense_rows(texts: list[str]) -> list[DenseRow]:
    rows = []
    for line in re.findall(r"^\w+:\d+.*", "\n".join(texts), re.MULTILINE):
        name, columns, fp64, mixed, _, iterations, fp64_error, error, memory = line.split()[:9]
        problem, size, *condition = name.split(":")
        rows.append(DenseRow(", cond ".join([f"`{problem}`", *condition]), int(size), int(columns), float(fp64),
                             float(mixed), int(iterations), float(fp64_error), float(error), float(memory),
                             optional_number(r"IRS (\S+)", line), optional_number(r"CPU FP64 (\S+)", line),
                             optional_number(r"from the host (\S+)", line)))
    return rows


def sections(text: str) -> list[list[str]]:
    """The lines of each paragraph but the first."""
    return [paragraph.splitlines() for paragraph in text.split("\n\n")[1:]]


def gather_rates(text: str) -> dict[str, dict[int, list[float]]]:
    """By type and stride, the rate of each fetch path for each block size."""
    return {lines[0].split()[0]: {int(line.split()[0]): [float(word) for word in line.split()[1:]] for line in lines[2:]}
            for lines in sections(text)[1:]}
