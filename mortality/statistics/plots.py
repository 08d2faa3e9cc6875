"""The report's plots, as SVG. Each is about as wide as a telephone, so that its text can be read on one."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Lock

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from icdseq.mortality.statistics.rates import Floats

_INK, _SOFT, _RULE, _BLUE, _ORANGE = "#1d2730", "#5a6772", "#dde2e6", "#2a6789", "#d08a4e"
_WIDTH = 4.3
_DRAWING = Lock()  # matplotlib's settings are global.


@contextmanager
def drawing() -> Iterator[None]:
    """Plots are made within this. They ignore the user's own matplotlib settings."""
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        matplotlib.rcdefaults()
        matplotlib.rc("svg", fonttype="none", hashsalt="icdseq")
        matplotlib.rc("font", size=9)
        matplotlib.rc("text", color=_INK, parse_math=False)
        matplotlib.rc("axes", edgecolor=_SOFT, labelcolor=_SOFT, axisbelow=True, titlesize=9, titlelocation="left")
        matplotlib.rc("axes.spines", top=False, right=False, left=False)
        matplotlib.rc("xtick", color=_SOFT)
        matplotlib.rc("ytick", color=_SOFT)
        matplotlib.rc("ytick.major", size=0)
        matplotlib.rc("grid", color=_RULE)
        yield


def ranking(titles: Sequence[str], deaths: Sequence[float], in_review: Sequence[float]) -> str:
    figure, axes = _figure(0.42 * len(titles) + 0.55)
    places, reviewed = np.arange(len(titles)), np.nan_to_num(in_review)
    axes.barh(places, deaths, 0.36, color=_BLUE)
    if reviewed.any():
        axes.barh(places, reviewed, 0.36, np.subtract(deaths, reviewed), color=_ORANGE, label="In review")
        axes.legend(loc="lower right", frameon=False)
    for place, title in enumerate(titles):
        axes.text(0, place - 0.26, f" {textwrap.fill(title, 58, max_lines=1, placeholder='…')}", va="baseline")
    axes.set(yticks=[], ylim=(len(titles) - 0.5, -0.7), xlabel="Deaths")
    _count_axis(axes, "x")
    return _svg(figure)


def pyramid(bands: Sequence[str], by_sex: Mapping[str, Floats]) -> str:
    """Males to the left and females to the right, or else one series."""
    figure, axes = _figure(0.235 * len(bands) + 0.9)
    for sex, deaths in by_sex.items():
        side = -1 if sex == "male" else 1
        axes.barh(range(len(bands)), side * deaths, 0.8, color=_ORANGE if sex == "female" else _BLUE, label=sex.title())
        for band in np.flatnonzero(np.isnan(deaths)).tolist():
            axes.annotate("*", (0, band), (7 * side, -2), textcoords="offset points", ha="center", va="center")
    widest = 1.05 * max(1, *(np.nan_to_num(deaths).max() for deaths in by_sex.values()))
    axes.set(xlim=(-widest * (len(by_sex) > 1), widest), ylim=(-0.6, len(bands) - 0.4), xlabel="Deaths", ylabel="Age")
    axes.set_yticks(range(len(bands)), bands)
    if len(by_sex) > 1:
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
    _count_axis(axes, "x")
    return _svg(figure)


def trend(years: Sequence[int], values: Floats, label: str, interval: tuple[Floats, Floats] | None) -> str:
    figure, axes = _figure(3.8)
    _line(axes, years, values, interval)
    axes.set_ylabel(label)
    return _svg(figure)


def trends(years: Sequence[int], series: Sequence[tuple[str, Floats]], label: str) -> str:
    """A small plot for each title and its values."""
    rows = math.ceil(len(series) / 2)
    figure = Figure((_WIDTH, 1.25 * rows + 0.1), layout="constrained")
    for place, (title, values) in enumerate(series, 1):
        axes = figure.add_subplot(rows, 2, place)
        _line(axes, years, values, None, ticks=3)
        axes.set_title(textwrap.fill(title, 25, max_lines=2, placeholder="…"), fontsize=8.5)
        axes.tick_params(labelsize=8)
    figure.supylabel(label, color=_SOFT, fontsize=9)
    return _svg(figure)


def conditions(certificates: Sequence[int]) -> str:
    """The share of certificates with 0, 1 and more conditions; the last count is open."""
    figure, axes = _figure(2.5)
    names = [*map(str, range(len(certificates) - 1)), f"{len(certificates) - 1}+"]
    shares = np.divide(certificates, sum(certificates))
    labels = ["<1%" if 0 < share < 0.005 else f"{share:.0%}" for share in shares]
    axes.bar_label(axes.bar(range(len(names)), shares, color=_BLUE), labels, padding=2)
    axes.set(yticks=[], xlabel="Conditions on the certificate", ylim=(0, 1.12 * shares.max()))
    axes.set_xticks(range(len(names)), names)
    return _svg(figure)


def _line(
    axes: Axes, years: Sequence[int], values: Floats, interval: tuple[Floats, Floats] | None, ticks: int = 6
) -> None:
    """The line breaks where a year is missing."""
    span = np.arange(min(years), max(years) + 1)
    spread = np.full(len(span), np.nan)
    spread[np.subtract(years, span[0])] = values
    axes.plot(span, spread, "o-", color=_BLUE, markersize=3.5 if ticks > 3 else 2.5, linewidth=1.5, clip_on=False)
    if interval:
        axes.vlines(years, *interval, color=_BLUE, linewidth=1)
    axes.set_ylim(0, 1.1 * max(1e-3, np.nan_to_num(interval[1] if interval else values).max()))
    axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:.0f}")
    _count_axis(axes, "y", ticks)


def _count_axis(axes: Axes, name: str, ticks: int = 5) -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(value):,.10g}"))
    axis.grid(True)


def _figure(height: float) -> tuple[Figure, Axes]:
    figure = Figure((_WIDTH, height), layout="constrained")
    return figure, figure.add_subplot()


def _svg(figure: Figure) -> str:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return drawn.getvalue()[drawn.getvalue().index("<svg") :]
