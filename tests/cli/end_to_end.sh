#!/usr/bin/env bash
# A user's session with the installed command, run in an empty folder.
set -euxo pipefail

exits() {
    local wanted=$1 status=0
    shift
    "$@" || status=$?
    test "$status" -eq "$wanted"
}

mcbound --version | grep -E '^mcbound [0-9]+\.[0-9]+'
mkdir specs
mcbound new birth-death > specs/queue.yaml
mcbound bound - --explain < specs/queue.yaml > report.txt
grep -E 'Spectral gap +\[0\.0101' report.txt
grep 'Hypotheses' report.txt

# Workers see what only the shell's own child could open.
mcbound sweep <(cat specs/queue.yaml) --over b=0.3:0.5:3 --only spectrum --jobs 2 --output sweep.csv
test "$(wc -l < sweep.csv)" -eq 4

mcbound check specs --baseline baseline.json --update
sed -i.old 's/b: 0\.3/b: 0.29/' specs/queue.yaml
exits 1 mcbound check specs --baseline baseline.json > check.txt
grep 'specs/queue.yaml:[0-9].*gap.lower is looser: was 0.0101.*, now 0.008' check.txt

exits 2 mcbound bound specs/queue.yaml --set b=0.9 2> error.txt
grep '^specs/queue.yaml:[0-9].*error: ' error.txt
exits 1 grep Traceback error.txt
