import re
import subprocess

JAR = "/usr/share/java/weka.jar"


def weka(tool, *arguments):
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC", "-cp", JAR, f"weka.{tool}"]
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def write_arff(folder, rows, targets):
    """Integer targets are classes."""
    kind = "numeric" if targets.dtype.kind == "f" else f"{{{','.join(map(str, sorted(set(targets))))}}}"
    head = ["@relation made", *(f"@attribute x{j} numeric" for j in range(rows.shape[1])), f"@attribute y {kind}"]
    body = [",".join(map(str, [*row, target])) for row, target in zip(rows, targets, strict=True)]
    (path := folder / "made.arff").write_text("\n".join([*head, "@data", *body]) + "\n")
    return path


def relief_weights(path):
    printed = weka("attributeSelection.ReliefFAttributeEval", "-i", path)
    found = re.findall(r"^ *(-?[\d.]+) +(\d+) x\d+$", printed, re.MULTILINE)
    return [float(weight) for weight, _ in sorted(found, key=lambda pair: int(pair[1]))]
