# A tag such as v0.1.0 publishes the binaries, the image and the n8n nodes. It needs the secret NPM_TOKEN.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: The tag is the version of both packages
        run: |
          test "$GITHUB_REF_NAME" = "v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
          test "$GITHUB_REF_NAME" = "v$(jq -r .version node-shim/package.json)"
      - run: cargo test --locked
      - run: npm ci --ignore-scripts && npm test
        working-directory: node-shim

  binaries:
    needs: check
    strategy:
      matrix:
        include:
          # A binary needs the glibc that it was built on, or a newer one.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: |
          rustup target add "$TARGET"
          cargo build --release --locked --bin hookgate --target "$TARGET"
          tar -czf "hookgate-$TARGET.tar.gz" LICENSE -C "target/$TARGET/release" hookgate
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: hookgate-*.tar.gz
          if-no-files-found: error

  images:
    needs: check
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    permissions: { contents: read, packages: write }
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - name: Build the image, and serve an example with it
        run: |
          docker build --tag hookgate --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --detach --read-only --publish 127.0.0.1:8787:8787 --volume "$PWD/examples/erp:/etc/hookgate:ro" \
            --env N8N_SIGNING_SECRET="$(openssl rand -hex 32)" --env CLIENT_KEY="$(openssl rand -hex 32)" hookgate
          curl --fail --retry 5 --retry-all-errors http://127.0.0.1:8787/readyz
      - name: Push it
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker tag hookgate "$image"
          docker push "$image"

  publish:
    needs: [binaries, images]
    runs-on: ubuntu-latest
    permissions: { contents: write, packages: write }
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v5
        with: { merge-multiple: true }
      - name: Join the images under one tag
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Create the release
        run: |
          sha256sum hookgate-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes hookgate-*.tar.gz SHA256SUMS

  # Last, since a version on npm cannot be replaced.
  npm:
    needs: publish
    runs-on: ubuntu-latest
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Publish with provenance, which needs the repository's URL in the package
        working-directory: node-shim
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          npm pkg set repository.type=git repository.directory=node-shim \
            "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken=$NPM_TOKEN"
          npm publish --provenance --access public
