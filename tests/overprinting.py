"""Finds the labels of a figure that overprint one another or leave the page."""

from itertools import combinations


def _labels(figure):
    legends = [legend for part in figure.findobj() for legend in getattr(part, "legends", ())]
    for axes in [child for one in figure.axes for child in (one, *one.child_axes)]:
        legends += filter(None, [axes.get_legend()])
        yield from (axes.title, *axes.texts)
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            yield axis.label
            low, high = sorted(axis.get_view_interval())
            for tick, place in zip(axis.get_major_ticks(), axis.get_majorticklocs(), strict=False):
                yield from (tick.label1, tick.label2) if low <= place <= high else ()
    for legend in legends:
        yield from legend.get_texts()


def overprinted(figure):
    figure.draw_without_rendering()
    shown = (label for label in _labels(figure) if label.get_visible() and label.get_text())
    boxes = [(label.get_text(), label.get_window_extent().padded(-1)) for label in shown]
    faults = [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]
    inside = figure.bbox.contains
    return faults + [text for text, box in boxes if not (inside(*box.min) and inside(*box.max))]
