#!/usr/bin/env bash
# Runs crun with no cgroup of its own. crun does not start on a host that mounts both versions of cgroups, so it gets a
# private mount namespace that shows only the second.
set -euo pipefail
# shellcheck disable=SC2016
exec unshare --mount sh -ec '
  [ "$(stat --file-system --format %T /sys/fs/cgroup)" = cgroup2fs ] || mount --types cgroup2 none /sys/fs/cgroup
  exec crun --cgroup-manager=disabled "$@"' crun "$@"
