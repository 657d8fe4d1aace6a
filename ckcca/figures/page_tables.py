"""What a drawing is given."""

from typing import NamedTuple

import pandas as pd

from ckcca.figures.pages import Page
from ckcca.figures.style import Styles, ranked_styles
from ckcca.study.csv_files import Reader


class PageTables(NamedTuple):
    """The results, and the page that is to show some of them."""

    whole: Reader
    page: Page

    def shown(self, name: str) -> pd.DataFrame:
        """The rows of the page's scenarios, in its order."""
        table = self.whole(name)
        places = table.scenario.map({one: n for n, one in enumerate(self.page.scenarios)})
        return table.loc[places.dropna().sort_values(kind="stable").index]

    def scheduled(self, name: str) -> pd.DataFrame:
        table = self.shown(name)
        return table[table.method == "schedule"]

    def theta_styles(self) -> Styles:
        """Ranked among all of the study's θ, so that each looks the same in every figure."""
        return ranked_styles(self.whole("rates").theta.dropna(), "plasma")
