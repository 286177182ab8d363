import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("MORAVA_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
