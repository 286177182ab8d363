import re
import subprocess

import numpy as np

JAR = "/usr/share/java/weka.jar"


def weka(tool, *arguments):
    return _java(f"weka.{tool}", *arguments)


def _java(*arguments):
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC", "-cp", JAR]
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


_DUMP = """
public class Dump {
  public static void main(String[] paths) throws Exception {
    for (String path : paths) {
      weka.core.Instances rows = new weka.core.Instances(new java.io.FileReader(path));
      StringBuilder out = new StringBuilder();
      for (int a = 0; a < rows.numAttributes(); a++) out.append(rows.attribute(a).name()).append('\\t');
      out.append('\\n');
      for (int r = 0; r < rows.numInstances(); r++)
        for (double value : rows.instance(r).toDoubleArray()) out.append(value).append(' ');
      System.out.println(out);
    }
  }
}
"""


def internal_values(paths, folder):
    """Each file's attribute names, and its rows as the numbers that Weka's reader makes of them."""
    (folder / "Dump.java").write_text(_DUMP)
    lines = _java(folder / "Dump.java", *paths).splitlines()
    for head, body in zip(lines[::2], lines[1::2], strict=True):
        names = head.split("\t")[:-1]
        yield names, np.array(body.split(), float).reshape(-1, len(names))
