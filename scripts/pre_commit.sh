#!/usr/bin/env bash
# The pre-commit hook. pre-commit's own way to build Rust ignores Cargo.lock, so the first run builds crdgate here.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# pre-commit keeps one checkout for each revision of the hook.
[[ -x $root/target/hook/bin/crdgate ]] || "$root/scripts/install_locked.sh" "$root/target/hook" >&2
if (($# == 0)) && [[ ! -e .crdgate.yaml ]]; then
  set -- .
fi
exec "$root/target/hook/bin/crdgate" check "$@"
