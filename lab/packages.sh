#!/usr/bin/env bash
# Installs each package of dist/ outside the checkout, and has it diagnose a broken CuPy environment.
# The trials whose names end in _pulls need no such environment: they check an image in a loopback registry.
#
#   go run ./lab score cupy-shadowed     # builds the environment
#   go run ./release
#   lab/packages.sh [LAB] [TRIAL...]     # LAB is the -dir of `lab score`
#
# It needs x86-64 Debian or Ubuntu, git, uv, python3-venv, qemu-user-static and lintian. The trials deb, deb_pulls
# and empty_root need root, and the first two install the package on this machine and remove it again.
set -uo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
lab=$(realpath "${1:-${XDG_CACHE_HOME:-$HOME/.cache}/culprit-lab}")
dist=$checkout/dist
cupy=$lab/conda-cupy
old_cuda=$lab/old-cuda/targets/x86_64-linux/lib
trials=("${@:2}")
[ $# -gt 1 ] || trials=(fault checksums pip uv uvx beside_a_framework deb lintian archive go_install arm64 empty_root
  wheel_pulls deb_pulls archive_pulls)
needs=("$dist/SHA256SUMS")
for trial in "${trials[@]}"; do
  [[ $trial =~ _pulls$|^checksums$|^lintian$ ]] || needs+=("$cupy" "$old_cuda")
done
for needed in "${needs[@]}"; do
  [ -e "$needed" ] || { echo "$needed is missing; see the top of $0" >&2; exit 2; }
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export UV_CACHE_DIR=$scratch/uv-cache PYTHONDONTWRITEBYTECODE=1
from_dist=(--no-index --find-links "$dist")

# active COMMAND... runs in the CuPy environment, and broken with the old CUDA in the way as well.
active() { env -u VIRTUAL_ENV -u LD_LIBRARY_PATH CONDA_PREFIX="$cupy" PATH="$cupy/bin:$PATH" "$@"; }
broken() { active env LD_LIBRARY_PATH="$old_cuda" "$@"; }

# blames COMMAND... requires status 1, and the old libnvJitLink as the first finding.
blames() {
  local status=0
  "$@" --json >report.json || status=$?
  [ $status = 1 ]
  grep -m1 '"cause"' report.json | grep library-shadowed
  grep -m1 '"culprit"' report.json | grep old-cuda/.*/libnvJitLink.so.12
}

# diagnoses CULPRIT... also requires a pass without the fault, and the version of the packages.
diagnoses() {
  blames broken "$@"
  active "$@"
  [ -e "$dist/culprit_$("$@" --version | cut -d' ' -f3)_amd64.deb" ]
}

# has_helper CULPRIT requires that culprit-probe starts and answers, with or without a GPU.
has_helper() { "$1" probe --json >probe.json || true; grep '"stage": "driver"' probe.json; }

# pulls CULPRIT... serves an image whose bash lacks libtinfo, and requires that to be found.
pulls() (
  (cd "$checkout" && go build -o "$scratch/registry" ./lab/registry)
  tar -chf layer.tar -C / bin/bash lib64/ld-linux-x86-64.so.2 lib/x86_64-linux-gnu/libc.so.6
  exec 3< <(exec "$scratch/registry" layer.tar /bin/bash)
  server=$!
  trap 'kill $server' EXIT
  read -r reference <&3
  status=0
  # Another culprit-pull on PATH would hide that the package has none.
  PATH=/nowhere "$@" --image "$reference" /bin/bash --json >report.json || status=$?
  [ $status = 1 ]
  grep '"culprit": "libtinfo' report.json
)

install_deb() {
  if dpkg -s culprit >/dev/null 2>&1; then echo "culprit is installed already, and this would remove it"; return 1; fi
  trap 'dpkg --purge culprit' EXIT
  dpkg -i "$dist"/culprit_*_amd64.deb
}

unpack() { tar -xf "$dist"/culprit-*-linux-"$1".tar.gz --strip-components=1; }

try_fault() {
  active python -c 'import cupyx.cusparse'
  broken python -c 'import cupyx.cusparse' 2>error.log || true
  grep 'undefined symbol: __nvJitLink' error.log
}

try_checksums() { cd "$dist"; sha256sum -c SHA256SUMS; }

try_pip() {
  python3 -m venv venv
  venv/bin/pip install -q "${from_dist[@]}" culprit-gpu
  diagnoses venv/bin/culprit
  has_helper venv/bin/culprit
  venv/bin/pip uninstall -q -y culprit-gpu
  [ -z "$(find venv -type f -name '*culprit*')" ]
}

try_uv() {
  uv venv -q venv
  uv pip install -q -p venv "${from_dist[@]}" culprit-gpu
  diagnoses venv/bin/culprit
  has_helper venv/bin/culprit
}

try_uvx() { diagnoses "$(command -v uvx)" -q "${from_dist[@]}" --from culprit-gpu culprit; }

# The wheel must change nothing in the verdict on the environment that holds it.
try_beside_a_framework() {
  uv venv -q -p "$cupy/bin/python" --system-site-packages venv
  uv pip install -q -p venv "${from_dist[@]}" --target tool culprit-gpu
  tool/bin/culprit --all --notes venv >before.txt
  uv pip install -q -p venv "${from_dist[@]}" culprit-gpu
  venv/bin/culprit --all --notes venv >after.txt
  grep cupy after.txt
  diff <(grep -E '^(error|warning|note)' before.txt) <(grep -E '^(error|warning|note)' after.txt)
}

try_deb() {
  install_deb
  diagnoses /usr/bin/culprit
  has_helper /usr/bin/culprit
  dpkg --remove culprit
  [ ! -e /usr/bin/culprit ]
}

try_lintian() { lintian --fail-on error,warning "$dist"/*.deb; }

try_archive() {
  unpack amd64
  diagnoses bin/culprit
  has_helper bin/culprit
  PATH=$PWD/bin:$PATH man -w culprit-causes
}

try_go_install() {
  git clone -q "file://$checkout" clone
  (cd clone && GOBIN=$OLDPWD/bin CGO_ENABLED=0 go install ./cmd/...)
  rm -rf clone
  diagnoses bin/culprit
  has_helper bin/culprit
}

snapshot() { (mkdir amd64 && cd amd64 && unpack amd64); broken amd64/bin/culprit snapshot -o "$1"; }

try_arm64() {
  unpack arm64
  snapshot broken.json.gz
  blames qemu-aarch64-static bin/culprit broken.json.gz
  blames broken qemu-aarch64-static bin/culprit
}

try_empty_root() {
  mkdir root
  snapshot root/broken.json.gz
  cp amd64/bin/culprit root/
  blames env -i "$(command -v chroot)" root /culprit /broken.json.gz
}

try_wheel_pulls() {
  python3 -m venv venv
  venv/bin/pip install -q "${from_dist[@]}" culprit-gpu
  pulls venv/bin/culprit
  pulls "$(command -v uvx)" -q --python "$PWD/venv/bin/python" "${from_dist[@]}" --from culprit-gpu culprit
}

try_deb_pulls() {
  install_deb
  pulls /usr/bin/culprit
}

try_archive_pulls() {
  unpack amd64
  pulls bin/culprit
}

failed=0
for trial in "${trials[@]}"; do
  mkdir "$scratch/$trial"
  # Within a condition, bash would ignore -e.
  (cd "$scratch/$trial" || exit; set -ex; "try_$trial") >"$scratch/log" 2>&1
  # shellcheck disable=SC2181
  if [ $? = 0 ]; then echo "ok    $trial"; else echo "FAIL  $trial"; tail -n 25 "$scratch/log"; failed=1; fi
done
exit $failed
