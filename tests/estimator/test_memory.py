import gc
import tracemalloc

import pytest

from ckcca import ConditionalKernelCCA, conditional_independence_test

CALLS = {
    "exact": lambda *blocks: ConditionalKernelCCA(solver="exact").fit(*blocks).hs_norm(),
    "low rank": lambda *blocks: ConditionalKernelCCA(solver="low_rank").fit(*blocks),
    "partial": lambda *blocks: ConditionalKernelCCA().fit(*blocks).partial_correlations_,
    "test": conditional_independence_test,
}


@pytest.mark.parametrize("call", CALLS)
def test_a_call_frees_its_arrays_without_the_garbage_collector(draw, call):
    blocks = draw(600)
    CALLS[call](*blocks)
    gc.disable()
    tracemalloc.start()
    try:
        CALLS[call](*blocks)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 200_000
