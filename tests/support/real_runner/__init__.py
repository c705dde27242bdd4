"""GitHub's own runner, with a stand-in for the service that hands it jobs.

It applies the real rules for composite actions, inputs, outputs, masking and signals. The service
decides on a job's `if`, matrix, `concurrency` and `permissions`, so those are not tried here.
"""

from tests.support.real_runner.network import only_loopback
from tests.support.real_runner.worker import RealRun, fill_tool_cache

__all__ = ["RealRun", "fill_tool_cache", "only_loopback"]
