"""`python -m morava.flow.warming` compiles every kernel into numba's cache, so that no first solve waits for that."""

from morava.flow.simulation import Options, simulate_shape

if __name__ == "__main__":
    simulate_shape("carotid", Options(level=0, flow_split=(0.7, 0.3)))
