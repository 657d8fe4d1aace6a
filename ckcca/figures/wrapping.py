"""Lines of a given width, for letters whose widths differ."""

from collections.abc import Callable


def wrapped_lines(text: str, width: float, width_of: Callable[[str], float]) -> list[str]:
    """A line ends after a space if it has one, or else after a dash or an underscore."""
    done, line = [], ""
    for letter in text:
        while line and letter != " " and sum(map(width_of, line + letter)) > width:
            cut = line.rfind(" ") + 1 or max(map(line.rfind, "-_")) + 1 or len(line)
            done.append(line[:cut])
            line = line[cut:]
        line += letter
    return [one.strip(" ") for one in (*done, line)]
