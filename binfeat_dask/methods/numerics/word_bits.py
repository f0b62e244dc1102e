"""What kernels do with the bits of one 64-bit word."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from binfeat_dask.compiled import inner_kernel

# An unsigned index spares numba's test for a negative one.
U = np.uint64
# What SplitMix64 adds to its state for each number.
GOLDEN_GAMMA = U(0x9E3779B97F4A7C15)


def _count_ones(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _trailing_zeros(_: Any, word: Any) -> Any:
    """Of 0, the word's length."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return word(word), emit


count_ones: Any = intrinsic(_count_ones)
trailing_zeros: Any = intrinsic(_trailing_zeros)


@inner_kernel
def scrambled(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> U(30))) * U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> U(27))) * U(0x94D049BB133111EB)
    return word ^ (word >> U(31))
