name: tqlint
description: Fail a pull request that breaks or degrades a .tflite model, and say why in a comment.
branding:
  icon: check-square
  color: blue

inputs:
  models:
    description: Paths or patterns, one a line. With none, the models that tqlint.toml has sections for.
    default: ""
  args:
    description: Further options, quoted as in a shell.
    default: ""
  comment:
    description: Whether to comment on the pull request, which needs the permission to write to pull requests.
    default: "true"
  token:
    description: The token to comment with.
    default: ${{ github.token }}
  executable:
    description: A tqlint that is already installed. With none, the action builds its own.
    default: ""

outputs:
  status:
    description: passed, failed or error.
    value: ${{ steps.check.outputs.status }}
  json:
    description: The path of the JSON report, which can serve as a baseline. Empty if the options were wrong.
    value: ${{ steps.check.outputs.json }}
  sarif:
    description: The path of the SARIF report, for code scanning. Empty if the options were wrong.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: source
      if: inputs.executable == ''
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "hash=$(find src rules -type f | sort | xargs cat | sha256sum | cut -c 1-16)" >> "$GITHUB_OUTPUT"
    - if: inputs.executable == ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/tqlint-ccache
        key: tqlint-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: inputs.executable == ''
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        CCACHE_DIR: ${{ runner.temp }}/tqlint-ccache
      run: CI=false ./dev build
    - id: check
      shell: bash
      env:
        TQLINT_EXECUTABLE: ${{ inputs.executable || format('{0}/build/tqlint', github.action_path) }}
        TQLINT_MODELS: ${{ inputs.models }}
        TQLINT_ARGS: ${{ inputs.args }}
        TQLINT_COMMENT: ${{ inputs.comment }}
        TQLINT_TOKEN: ${{ inputs.token }}
      run: python3 "$GITHUB_ACTION_PATH/tools/action.py"
