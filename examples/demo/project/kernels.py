"""A few small kernels, in plain Python so that the demo needs no compiler."""

from operator import mul


def matmul(a, b):
    columns = list(zip(*b, strict=True))
    return [[sum(map(mul, row, column)) for column in columns] for row in a]


def prefix_sum(xs):
    sums = [0.0] * len(xs)
    for i in range(len(xs)):
        sums[i] = xs[i] + (sums[i - 1] if i else 0.0)
    return sums


def saxpy(alpha, xs, ys):
    return [alpha * x + y for x, y in zip(xs, ys, strict=True)]


def dot(xs, ys):
    return sum(map(mul, xs, ys))
