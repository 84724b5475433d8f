"""Count the engine's lines and hand-set constants: `python tools/count.py [COMMIT...]`, by default at HEAD.

A constant is a number written in an assignment at the top level of a module of `hearaid/`. Each number in a tuple or
an expression counts.
"""

import ast
import subprocess
import sys
from collections import Counter


def _git(*words: str) -> str:
    return subprocess.check_output(["git", *words], encoding="utf-8")


def _constants(source: str) -> int:
    assignments = [each for each in ast.parse(source).body if isinstance(each, ast.Assign | ast.AnnAssign)]
    nodes = [node for each in assignments for node in ast.walk(each)]
    return sum(isinstance(node, ast.Constant) and type(node.value) in (int, float, complex) for node in nodes)


def main() -> None:
    for commit in sys.argv[1:] or ["HEAD"]:
        lines, constants = Counter[str](), Counter[str]()
        for path in _git("ls-tree", "-r", "--full-tree", "--name-only", commit, "hearaid").splitlines():
            if path.endswith(".py"):
                source, package = _git("show", f"{commit}:{path}"), "/".join(path.split("/")[:-1][:2])
                lines[package] += source.count("\n")
                constants[package] += _constants(source)
        print(f"{commit}: {lines.total()} lines, {constants.total()} constants")
        for package in sorted(lines):
            print(f"  {package:<20}{lines[package]:6}{constants[package]:6}")


if __name__ == "__main__":
    main()
