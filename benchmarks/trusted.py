"""Print the modules that each family of proofs trusts: all that its theorems and hypotheses import, at any depth.

The reader of specs is left out, since every family trusts it alike. Run with -v to list the modules.
"""

import ast
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
FINITE = ["hypotheses/assemble.py", "models/tabulate.py"]
COUNTABLE = ["hypotheses/countable/facts.py"]
LATTICE = ["drift", "killed_chain", "heavy_tail", "foster", "mass_outside", "additive_reversibilisation"]
NETWORKS = ["residual", "transience", "projected_passage", "line_passage"]
NORMAL = ["theorems/samplers/normal_*.py", "theorems/samplers/linear_contraction.py", "hypotheses/reals/normal_*.py"]
UNCARRIED = "theorems/draws/uncarried_coordinates.py"
FAMILIES = {
    "finite": ["theorems/finite/*.py", "theorems/canonical_paths.py", "paths/*.py", *FINITE],
    "birth-death": ["theorems/countable/birth_death*.py", *COUNTABLE],
    "lattice": [*(f"theorems/countable/{name}.py" for name in LATTICE), "hypotheses/countable/lattice_facts.py"],
    "stars and infinite paths": ["theorems/countable/star_*.py", "theorems/countable/*path*.py", *COUNTABLE],
    "countable independence": ["theorems/countable/independence_ratio.py", *COUNTABLE],
    "networks": [*(f"theorems/countable/{name}.py" for name in NETWORKS), "theorems/stepping.py", *COUNTABLE],
    "path coupling": ["theorems/samplers/path_coupling.py"],
    "normal targets and linear steps": [*NORMAL, "models/draws/linear_step.py", "hypotheses/draws/*.py", UNCARRIED],
    "integer draws": ["theorems/draws/moment_drift.py", "theorems/stepping.py", UNCARRIED],
    "contraction": ["theorems/draws/mean_contraction.py"],
    "reals": ["theorems/reals/*.py", "hypotheses/reals/*.py"],
    "truncations": [f"hypotheses/countable/{name}.py" for name in ("truncation", "period", "largest_class")],
    "distances": ["theorems/stepping.py", "theorems/chi_square.py", "theorems/decay.py", "evolution/*.py"],
}


@cache
def imports(path):
    """The files of the package that a file imports."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mcbound"):
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            found |= {ROOT / f"{name.replace('.', '/')}.py" for name in names}
    return {file for file in found if file.exists() and ROOT / "mcbound/spec" not in file.parents}


def trusted(patterns):
    """Those files and all that they import."""
    found = {file for pattern in patterns for file in (ROOT / "mcbound").glob(pattern)}
    while more := set().union(*map(imports, found)) - found:
        found |= more
    return found


if __name__ == "__main__":
    for family, patterns in FAMILIES.items():
        lines = {file: len(file.read_text().splitlines()) for file in sorted(trusted(patterns))}
        print(f"{family}: {sum(lines.values()):,} lines in {len(lines)} files")
        if "-v" in sys.argv:
            print("".join(f"  {count:4} {file.relative_to(ROOT)}\n" for file, count in lines.items()))
