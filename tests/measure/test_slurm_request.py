"""Which words of a launcher ask Slurm for the allocation, and which go before each launch."""

import pytest

from bot.measure.places.slurm import request_of


@pytest.mark.parametrize(
    ("asking", "rest"),
    [
        ("salloc -N1", " mpirun -n 2"),
        ("salloc -N 2 --partition gpu --exclusive", " mpirun"),
        ("salloc -O -n2", " srun --label"),
        ("salloc $OPTIONS -J 'a b'", ""),
        ("env A=1 srun -l --gpus=1", " ./bind.sh -v"),
        ("srun --time 10 -u", " numactl -N 0"),
    ],
)
def test_the_request_ends_with_slurms_options(asking, rest):
    assert request_of(asking + rest) == asking
