"""Compiling the flow kernels into numba's cache."""

from morava.flow.simulation import Options, simulate_shape


def compile_loops() -> None:
    simulate_shape("carotid", Options(level=0, flow_split=(0.7, 0.3)))
