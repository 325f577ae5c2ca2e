name: specdeck
description: Checks a pull request against its contracts, seals and stamps, and reports in one comment.

inputs:
  require:
    description: Fail while a commit is under no approval and is no chore.
    default: "false"
  exact:
    description: Fail a stamp that a rebase or a squash has carried to another base.
    default: "false"
  prove:
    description: Prove the change, and mark its loose and unrun lines.
    default: "false"
  comment:
    description: Post the report as a comment. It is in the job's summary either way.
    default: "true"
  token:
    description: The token for the comment. Without one, that of the workflow is used.
    default: ""

runs:
  using: composite
  steps:
    - name: Name this version of specdeck
      id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        sum=$(find Cargo.toml Cargo.lock src assets themes -type f | LC_ALL=C sort | git hash-object --no-filters --stdin-paths | git hash-object --stdin)
        echo "key=specdeck-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$sum" >> "$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/specdeck
        key: ${{ steps.source.outputs.key }}

    # It is built outside the checkout and by a named toolchain, so the project's rust-toolchain.toml and flags do not apply.
    - name: Build specdeck
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        toolchain=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
        unset RUSTC RUSTC_WRAPPER RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_TARGET
        rustup toolchain install "$toolchain" --profile minimal --no-self-update
        rustup run "$toolchain" cargo install --locked --path "$GITHUB_ACTION_PATH" --root specdeck --target-dir specdeck-build

    # It is saved before any of the project's code runs, and whether or not the branch passes.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/specdeck
        key: ${{ steps.source.outputs.key }}

    - name: Check the branch
      shell: bash
      env:
        TARGET: ${{ github.base_ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}
        NUMBER: ${{ inputs.comment == 'true' && github.event.pull_request.number || '' }}
        REQUIRE: ${{ inputs.require == 'true' && '--require' || '' }}
        EXACT: ${{ inputs.exact == 'true' && '--exact' || '' }}
        PROVE: ${{ inputs.prove == 'true' && '--prove' || '' }}
        GH_REPO: ${{ github.server_url }}/${{ github.repository }}
        SPECDECK_GITHUB_TOKEN: ${{ inputs.token || github.token }}
      run: |
        "$RUNNER_TEMP/specdeck/bin/specdeck" ci --github ${TARGET:+"--target=$TARGET"} ${NUMBER:+"--comment=$NUMBER"} ${REQUIRE:+"$REQUIRE"} ${EXACT:+"$EXACT"} ${PROVE:+"$PROVE"}
