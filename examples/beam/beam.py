"""The lightest cantilever, 1 m long, whose tip sinks by at most 5 mm. It serves as a function and as a command."""

import json
from pathlib import Path

LENGTH_MM = 1000
MODULUS_MPA = {"steel": 210_000, "aluminium": 70_000}
DENSITY_KG_MM3 = {"steel": 7.85e-6, "aluminium": 2.7e-6}


def beam(x, data):
    width, height, metal = x["width_mm"], x["height_mm"], x["metal"]
    sag_mm = 4 * data["load_n"] * LENGTH_MM**3 / (MODULUS_MPA[metal] * width * height**3)
    mass_kg = DENSITY_KG_MM3[metal] * width * height * LENGTH_MM
    return {"value": mass_kg, "constraints": [sag_mm - 5], "sag_mm": sag_mm}


if __name__ == "__main__":
    parameters = json.loads(Path("parameters.json").read_text())
    print(json.dumps(beam(parameters["x"], parameters["data"])))
