"""From a sentence, as `wording` defines it, to HTML. MathML needs no script and no download."""

import html
import re
from functools import cache
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from ckcca.report.wording import MEANINGS

_MARKUP = re.compile(
    rf"\\(?P<sign>[\\$*])|\$(?P<tex>[^$]+)\$|\*(?P<verdict>{'|'.join(MEANINGS)})\*"
)
_BREAKS = frozenset("=≤≥<>≈+−")
# A formula with fewer symbols than this is kept on one line.
LONG_FORMULA = 12


def _lines(symbols: list[Element]) -> list[list[Element]]:
    """Browsers break no line within a formula, so a long one is cut after its operators."""
    lines: list[list[Element]] = [[]]
    for index, symbol in enumerate(symbols):
        lines[-1].append(symbol)
        follows_term = index and symbols[index - 1].text not in {*_BREAKS, "(", ","}
        if symbol.text in _BREAKS and follows_term and len(symbols) >= LONG_FORMULA:
            symbol.set("form", "infix")
            lines.append([])
    return lines


def _tidy(symbol: Element) -> None:
    # The converter leaves its own entities in the text, and escapes nothing.
    symbol.text = symbol.text and html.unescape(symbol.text)
    if symbol.text in ("<", ">"):
        symbol.tag = "mo"
    elif symbol.tag == "mo" and symbol.text in ("/", "‖", "|"):
        # TeX gives these no space, and browsers would.
        symbol.attrib |= {"lspace": "0", "rspace": "0"}
    elif symbol.tag == "mo" and (symbol.text or "").isalpha():
        symbol.attrib |= {"lspace": "0", "rspace": "0.1em"}


@cache
def mathml(tex: str) -> str:
    (row,) = convert_to_element(tex)
    for symbol in row.iter():
        _tidy(symbol)
    lines = ("".join(tostring(one, "unicode") for one in line) for line in _lines(list(row)))
    return "<wbr>".join(f"<math>{line}</math>" for line in lines if line)


class Typesetter:
    """One for each document, because it defines a verdict where that first appears."""

    def __init__(self) -> None:
        self._defined: set[str] = set()

    def _markup(self, found: re.Match[str]) -> str:
        if tex := found["tex"]:
            return mathml(tex)
        if (verdict := found["verdict"]) is None:
            return found["sign"]
        if verdict in self._defined:
            return verdict
        self._defined.add(verdict)
        return f'<dfn>{verdict}</dfn> <span class="meaning">({MEANINGS[verdict]})</span>'

    def typeset_html(self, text: str) -> Markup:
        """For the template's own prose, which is HTML already."""
        return Markup(_MARKUP.sub(self._markup, str(text)))

    def typeset(self, sentence: str) -> Markup:
        pieces, done = [], 0
        for found in _MARKUP.finditer(sentence):
            pieces += [str(escape(sentence[done : found.start()])), self._markup(found)]
            done = found.end()
        return Markup("".join(pieces)) + sentence[done:]
