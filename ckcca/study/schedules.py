"""The paper's open problem: which θ is best, and how many samples it saves."""

import math

from scipy.optimize import brentq

from ckcca.study.outcome import Outcome, Row
from ckcca.theory import exponents


def schedule_row(outcome: Outcome) -> Row:
    """The paper's best θ and the true one, compared on the untruncated law's error curve."""
    experiment, s = outcome.experiment, outcome.corrected_smoothness
    law, (bias_order, noise_growth) = experiment.law, outcome.prediction.orders[0]
    row = {
        "r": law.regularity.r,
        "q": law.regularity.q,
        "t": law.regularity.t,
        "alpha": law.regularity.alpha,
        "s": s,
        "bias_order": bias_order,
        "noise_growth": noise_growth,
    }
    if not (0 < bias_order < math.inf and 0 < s < math.inf):
        # Without a bias that falls like a power, there is nothing to balance.
        return row

    def error(log_size: float, theta: float) -> float:
        size = 10**log_size
        curve = law.untruncated(experiment.epsilon(size, theta), experiment.spectral_filter)
        return math.sqrt(curve.bias**2 + curve.variance / size)

    paper, best = exponents.best_theta(s, 1.5), exponents.best_theta(bias_order, noise_growth)
    largest = math.log10(experiment.sizes[-1])
    target = error(largest, paper)
    # Walk down from far out, so that the size found is the one from which the error stays below.
    upper = largest + 4
    needed = math.nan
    if error(upper, best) < target:
        while upper > 0 and error(upper - 0.5, best) < target:
            upper -= 0.5
        if upper > 0:
            needed = 10 ** brentq(lambda at: error(at, best) - target, upper - 0.5, upper)
    return row | {
        "paper_theta": paper,
        "paper_exponent": exponents.guaranteed(paper, s),
        "best_theta": best,
        "best_exponent": exponents.attained(best, bias_order, noise_growth),
        "error": target,
        "m_paper": experiment.sizes[-1],
        "m_best": needed,
        "saving": experiment.sizes[-1] / needed,
    }
