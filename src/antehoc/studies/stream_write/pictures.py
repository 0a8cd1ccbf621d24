"""A contact sheet of true and predicted depth."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from antehoc.studies.stream_write.scenes.frames import Array, Frame
from antehoc.studies.stream_write.scores import score_depth

_PLATE = {"color": "white", "pad": 1.5}


def draw_depths(path: Path, rows: Sequence[tuple[Frame, Mapping[str, Array]]], errors: bool = False) -> None:
    """One row for each query: its colour, its true depth, and each policy's depth on the same scale.

    With `errors`, a policy's panel shows its relative error instead, from white at 0.1% to black at 100%.
    """
    titles = ["query", "true depth", *rows[0][1]]
    figure = Figure(figsize=(1.6 * len(titles), 1.32 * len(rows) + 0.25), dpi=100, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.01, h_pad=0.02, wspace=0, hspace=0)  # type: ignore[union-attr, call-arg]
    grid = figure.subplots(len(rows), len(titles), squeeze=False)
    for (colour_axes, *depth_axes), (query, predicted) in zip(grid, rows, strict=True):
        colour_axes.imshow(query.colour)
        low, high = np.quantile(query.depth[query.depth > 0], [0, 1]) * [0.8, 1.1]
        scores = [f"{score_depth(depth, query.depth).absrel:.{3 + errors}f}" for depth in predicted.values()]
        labels = [f"{low:.1f}–{high:.1f} m", *scores]
        for axes, depth, label in zip(depth_axes, [query.depth, *predicted.values()], labels, strict=True):
            if errors and depth is not query.depth:
                error = np.abs(depth / np.where(query.depth > 0, query.depth, np.nan) - 1)
                axes.imshow(np.log10(error.clip(min=1e-3)), cmap="hot_r", vmin=-3, vmax=0)
            else:
                axes.imshow(depth, cmap="magma_r", vmin=low, vmax=high)
            axes.text(0.04, 0.06, label, transform=axes.transAxes, size=8, bbox=_PLATE)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(title, size=8, pad=3)
    figure.savefig(path)
    with Image.open(path) as drawn:
        indexed = drawn.convert("RGB").quantize(256)  # a third of the size, for a record that stays small
    indexed.save(path, optimize=True)
