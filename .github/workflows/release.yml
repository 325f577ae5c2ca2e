name: Release

# A tag drafts a release with a binary and a wheel for each platform. Nothing goes to a package registry.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --out ${{ github.workspace }}/wheels
      - name: Run the demo from the wheel, with no cargo
        run: |
          python -m venv "$RUNNER_TEMP/env"
          "$RUNNER_TEMP/env/bin/pip" install --no-index wheels/*.whl
          cd "$RUNNER_TEMP"
          PATH="$RUNNER_TEMP/env/bin:/usr/bin:/bin" specdeck demo shop
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$("$RUNNER_TEMP/env/bin/specdeck" --version)" = "specdeck ${GITHUB_REF_NAME#v}"
      - name: Pack the wheel's binary
        env:
          TARGET: ${{ matrix.target }}
        run: |
          mkdir dist
          cp wheels/*.whl dist/
          tar -czf "dist/specdeck-$TARGET.tar.gz" LICENSE README.md -C "$RUNNER_TEMP/env/bin" specdeck
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
