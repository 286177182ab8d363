"""Weka's seven classifiers under 10-fold validation: the peer of `benchmarks/tables.py`."""

import re
import resource
import subprocess
from pathlib import Path

JAR = "/usr/share/java/weka.jar"
CAP_SECONDS = 45
"""A run is stopped here and counted as this long, which can only flatter Weka."""

# Weka's defaults, but for the network: ours has 16 hidden units, and Weka's own 147 on arrhythmia take far longer.
CLASSIFIERS = {
    "naive-bayes": ["bayes.NaiveBayes"],
    "logistic": ["functions.Logistic"],
    "svm": ["functions.SMO"],
    "knn": ["lazy.IBk"],
    "tree": ["trees.J48"],
    "forest": ["trees.RandomForest", "-I", "100"],
    "mlp": ["functions.MultilayerPerceptron", "-H", "16"],
}


def weka(name: str, table: Path) -> dict[str, float | None]:
    """Accuracy, which is None past the cap, and CPU seconds for the ten folds."""
    classifier, *options = CLASSIFIERS[name]
    java = ["java", "-XX:+UseSerialGC", "-cp", JAR, f"weka.classifiers.{classifier}"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.run(
        [*java, "-t", str(table), "-x", "10", "-v", "-o", *options],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS)),
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    found = re.search(r"Correctly Classified Instances\s+\d+\s+([\d.]+)", printed.stdout)
    if not found and printed.returncode >= 0:
        raise RuntimeError(f"Weka did not run: {printed.stderr[:500]}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    # Weka's command also fits the whole table once.
    return {"accuracy": float(found[1]) / 100 if found else None, "seconds": seconds * 10 / 11}
