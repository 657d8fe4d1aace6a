"""Tables in, words out: the HTML report, the LaTeX table, and a run's closing lines."""
