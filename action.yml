name: crdgate
description: Gives the cluster's verdict on Kubernetes manifests, as annotations on a pull request
inputs:
  paths:
    description: What to check, one path on each line. By default, the clusters of .crdgate.yaml.
    default: ""
  since:
    description: The commit that the change is judged against. It needs a checkout with `fetch-depth` 0. Empty judges every object as new.
    default: ${{ github.event.pull_request.base.sha }}
  flags:
    description: More flags for `crdgate check`, one on each line, such as `--fail-on=warn`.
    default: ""
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.lock src crates builtin -type f -print0 | sort -z | xargs -0 cat | shasum -a 256)
        echo "digest=${digest%% *}" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/crdgate
        key: crdgate-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/install_locked.sh" "$RUNNER_TEMP/crdgate"'
    - shell: bash
      # The inputs go through the environment, so that none is read as a command.
      env:
        PATHS: ${{ inputs.paths }}
        SINCE: ${{ inputs.since }}
        FLAGS: ${{ inputs.flags }}
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh" "$RUNNER_TEMP/crdgate/bin/crdgate"'
