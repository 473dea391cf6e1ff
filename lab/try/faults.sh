#!/usr/bin/env bash
# Runs `culprit --try` under each of the settings in faults.txt, several at a time, and prints what it names.
#
#	lab/try/faults.sh CULPRIT ENV [PATTERN]
#
# It needs a GPU, and an environment with PyTorch, JAX, CuPy, Triton and numba-cuda.
set -u
culprit=$(realpath "$1") environment=$(realpath "$2") pattern=${3:-.}

one() {
  local expected=$1 imports=$2 setup=$3 scratch output verdict=MISS
  scratch=$(mktemp -d)
  output=$(cd "$scratch" && eval "$setup" && "$culprit" --try --import "$imports" "$environment" 2>&1)
  if [ "$expected" = - ]; then
    grep -q '^No error found' <<<"$output" && verdict=ok
  else
    grep -q '^ *ran: \|^  limit ' <<<"$output" && grep -A12 '^error' <<<"$output" | grep -qF -- "$expected" && verdict=ok
  fi
  printf '== %s, %s s: %s\n%s\n' "$verdict" "$SECONDS" "$setup" "$(grep -v '^ *$\|^  ok \|^  ran \|^  avoid \|searching\|trials done' <<<"$output")"
  rm -rf "$scratch"
}

while read -r expected imports setup; do
  (SECONDS=0; one "$expected" "$imports" "$setup") &
  while [ "$(jobs -r | wc -l)" -ge "${AT_ONCE:-6}" ]; do wait -n; done
done < <(grep -v '^#\|^$' "$(dirname "$0")/faults.txt" | grep -E -- "$pattern")
wait
