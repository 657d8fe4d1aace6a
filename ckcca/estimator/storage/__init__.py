"""A model's state in a pickle: a numbered format of plain values. Earlier formats still open."""

import copyreg
from typing import Any

from ckcca.estimator.conditioning.learned import LearnedKernel
from ckcca.estimator.storage import unnumbered
from ckcca.estimator.storage.plain import from_plain, to_plain

FORMAT = 1
_FORMAT_KEY = "ckcca_format"


def pack(state: Any) -> dict[str, Any]:
    """Whatever is computed on request is computed now, so that its rows are left behind."""
    return {_FORMAT_KEY: FORMAT, "state": to_plain(state)}


def unpack(stored: dict[str, Any]) -> Any:
    if _FORMAT_KEY not in stored:
        return unnumbered.upgrade(stored)
    if stored[_FORMAT_KEY] > FORMAT:
        raise ValueError(
            f"This model was stored in format {stored[_FORMAT_KEY]}, and this version of ckcca "
            f"reads up to format {FORMAT}. Upgrade ckcca."
        )
    return from_plain(stored["state"])


# `gamma_` holds a learned kernel, which may be pickled without its model.
copyreg.pickle(LearnedKernel, lambda kernel: (unpack, (pack(kernel),)))
unnumbered.answer_to_old_names()
