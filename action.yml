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

# Only a JavaScript action gets the runner's Node in a job that has a container.
runs:
  using: node24
  main: action/main.mjs
