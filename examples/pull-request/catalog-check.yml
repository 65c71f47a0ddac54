# Copy to .github/workflows/ in the repository that holds your catalog. docs/review.md says how to set it up.
name: Catalog

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled]

permissions:
  contents: read

env:
  # A file or a folder.
  CATALOG: hookgate.yaml

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The pull request as merged, and the base that it is merged into.
          fetch-depth: 2
          persist-credentials: false

      - name: Install Hookgate
        env:
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ vars.HOOKGATE_REPOSITORY }}
          VERSION: ${{ vars.HOOKGATE_VERSION }}
        run: |
          mkdir "$RUNNER_TEMP/bin"
          gh release download "${VERSION:?Set the variable HOOKGATE_VERSION}" \
            --repo "${SOURCE:?Set the variable HOOKGATE_REPOSITORY}" \
            --pattern hookgate-x86_64-unknown-linux-gnu.tar.gz --output - | tar -xz -C "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Validate
        run: hookgate validate -c "$CATALOG" --deny-warnings

      - name: Compare with the base
        env:
          # Only the run that the label starts accepts, so a later push needs the label again.
          ACCEPTED: ${{ github.event.label.name == 'catalog-reviewed' }}
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
          old=$RUNNER_TEMP/base/$CATALOG
          if [[ ! -e $old ]]; then
            old=$RUNNER_TEMP/empty.yaml
            echo 'tools: {}' >"$old"
          fi
          hookgate diff "$old" "$CATALOG" --markdown --fail-on breaking,wider | tee -a "$GITHUB_STEP_SUMMARY" ||
            [[ $ACCEPTED == true ]]
