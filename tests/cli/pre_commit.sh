#!/usr/bin/env bash
# Has pre-commit install the hook from the repository at $1 (its last commit), and run it in a new project.
set -euo pipefail
repo=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PRE_COMMIT_HOME=$scratch/cache
git init -q "$scratch/project"
cd "$scratch/project"
mkdir specs
cat > .pre-commit-config.yaml <<END
repos:
  - repo: $repo
    rev: $(git -C "$repo" rev-parse HEAD)
    hooks: [{id: mcbound}]
END

stage() {
    printf 'chain: {kind: matrix, rows: [[0.9, 0.1], [0.1, 0.9]]}\nexpect:\n  gap.truth: {equals: %s}\n' "$1" \
        > specs/coin.yaml
    git add .
}

stage 0.2
pre-commit run | tee ../log
grep -q "mcbound check.*Passed" ../log

stage 0.3
if pre-commit run > ../log; then
    echo "the hook let a failed expectation through" >&2
    exit 1
fi
grep "specs/coin.yaml:3.*gap.truth is" ../log
