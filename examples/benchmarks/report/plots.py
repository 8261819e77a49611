"""Log-log plots of measurements, in SVG."""

import math
from xml.sax.saxutils import escape

from readers import dense_rows, gather_rates
from runs import Measurement

Curves = dict[str, list[tuple[float, float]]]

COLOURS = ["#0072b2", "#d55e00", "#009e73"]
DASHES = ["none", "6 3", "2 3"]
LEFT, RIGHT, TOP, BOTTOM = 70, 480, 15, 255


class Axis:
    def __init__(self, values: list[float], first_pixel: int, last_pixel: int) -> None:
        self.low, self.high = min(values) / 1.2, max(values) * 1.2
        self.first_pixel, self.last_pixel = first_pixel, last_pixel

    def __call__(self, value: float) -> str:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return f"{self.first_pixel + share * (self.last_pixel - self.first_pixel):.1f}"

    def ticks(self) -> list[float]:
        digits = (1,) if self.high > 300 * self.low else (1, 2, 5)
        return [tick for power in range(-9, 12) for digit in digits
                if self.low <= (tick := digit * 10.0**power) <= self.high]


def plot(x_name: str, y_name: str, curves: Curves) -> str:
    points = [point for curve in curves.values() for point in curve]
    x, y = Axis([point[0] for point in points], LEFT, RIGHT), Axis([point[1] for point in points], BOTTOM, TOP)
    parts = ['<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 300" width="640" font-family="sans-serif" '
             'font-size="12">', '<rect width="640" height="300" fill="white"/>']
    for tick in x.ticks():
        parts.append(f'<path d="M{x(tick)} {TOP}V{BOTTOM}" stroke="#ddd"/>'
                     f'<text x="{x(tick)}" y="{BOTTOM + 16}" text-anchor="middle">{tick:g}</text>')
    for tick in y.ticks():
        parts.append(f'<path d="M{LEFT} {y(tick)}H{RIGHT}" stroke="#ddd"/>'
                     f'<text x="{LEFT - 6}" y="{y(tick)}" dy="4" text-anchor="end">{tick:g}</text>')
    parts.append(f'<text x="{(LEFT + RIGHT) // 2}" y="292" text-anchor="middle">{escape(x_name)}</text>'
                 f'<text transform="translate(16 {BOTTOM // 2}) rotate(-90)" text-anchor="middle">{escape(y_name)}</text>')
    for k, (name, curve) in enumerate(curves.items()):
        pen = f'fill="none" stroke="{COLOURS[k]}" stroke-width="2" stroke-dasharray="{DASHES[k]}"'
        parts.append(f'<polyline {pen} points="{" ".join(f"{x(a)},{y(b)}" for a, b in curve)}"/>'
                     f'<path {pen} d="M{RIGHT + 12} {30 + 20 * k}h24"/>'
                     f'<text x="{RIGHT + 42}" y="{34 + 20 * k}">{escape(name)}</text>')
    return "\n".join([*parts, "</svg>\n"])


def dense_sizes(measured: Measurement) -> str:
    rows = dense_rows(measured.texts)
    return plot("n", "milliseconds", {"plugin": [(row.size, row.mixed) for row in rows],
                                      "cuSOLVER FP64": [(row.size, row.fp64) for row in rows],
                                      "CPU FP64": [(row.size, row.cpu) for row in rows if row.cpu]})


def gathers(measured: Measurement) -> str:
    rates = gather_rates(measured.texts[0])["FP32"]
    return plot("stride, in blocks of 128 threads", "FP32 gathers a nanosecond",
                {path: [(stride, found[3 + k]) for stride, found in rates.items()]
                 for k, path in enumerate(("plain", "readonly", "texture"))})


def growth(measured: Measurement) -> str:
    return plot("millions of rows", "milliseconds",
                {name: [(system["rows"] / 1e6, 1e3 * system["trials"][0][key]) for system in measured.systems]
                 for name, key in (("set-up", "set_up_seconds"), ("solve", "solve_seconds"))})
