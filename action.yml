name: kb
description: Fail a build only on a new compiler crash, or name a new issue's likely duplicates
branding: { icon: search, color: blue }

inputs:
  mode:
    description: "`gate` or `comment`"
    required: true
  logs:
    description: "gate: the build's logs, a file or a folder on each line"
    default: ""
  baseline:
    description: "gate: the file that `kb cluster --write-baseline` made"
    default: crashes.toml
  snapshot:
    description: An export to load first, as a URL or a path
    default: ""
  token:
    description: "comment: a token that may write issues"
    default: ${{ github.token }}
  author:
    description: "comment: the account that the token belongs to"
    default: github-actions[bot]
  least-score:
    description: "comment: the lowest chance at which a `related` issue is named"
    default: "0.7"

runs:
  using: composite
  steps:
    - name: Build kb, unless it is installed
      shell: bash
      run: |
        if ! command -v kb > /dev/null; then
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --path "$GITHUB_ACTION_PATH"
        fi
    # An issue's text is read from the event's file, and is never part of a command.
    - shell: bash
      run: node "$GITHUB_ACTION_PATH/action/main.mjs"
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_LOGS: ${{ inputs.logs }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_TOKEN: ${{ inputs.mode == 'comment' && inputs.token || '' }}
        INPUT_AUTHOR: ${{ inputs.author }}
        INPUT_LEAST_SCORE: ${{ inputs.least-score }}
