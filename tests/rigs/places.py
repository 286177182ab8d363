import os
from pathlib import Path

DATA = Path(os.environ.get("MORAVA_TEST_DATA", Path(__file__).parents[3] / "shared" / "data")).resolve()
