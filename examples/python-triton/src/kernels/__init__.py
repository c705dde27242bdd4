"""A row-wise softmax, which Triton compiles when it is first called."""

import torch
import triton
import triton.language as tl


@triton.jit
def _softmax(source, target, columns, block: tl.constexpr):
    lanes = tl.arange(0, block)
    inside = lanes < columns
    offsets = tl.program_id(0) * columns + lanes
    row = tl.load(source + offsets, mask=inside, other=float("-inf"))
    weights = tl.exp(row - tl.max(row, axis=0))
    tl.store(target + offsets, weights / tl.sum(weights, axis=0), mask=inside)


def softmax(matrix: torch.Tensor) -> torch.Tensor:
    """`matrix` must be contiguous."""
    rows, columns = matrix.shape
    result = torch.empty_like(matrix)
    _softmax[(rows,)](matrix, result, columns, block=triton.next_power_of_2(columns))
    return result
