name: Troupe review
description: Reviews a pull request for security flaws, under a budget, and comments on its lines.
branding:
  icon: shield
  color: purple
inputs:
  anthropic-api-key:
    description: The key for Anthropic's models.
  openai-api-key:
    description: The key for OpenAI's models.
  model:
    description: The model. Without it, the base commit's troupe.yaml may choose one.
  budget:
    description: A hard cap in dollars.
    default: "5"
  fail-on:
    description: The least severity that fails the job. Empty for none.
    default: high
  comment:
    description: Post a review. It needs the permission to write to pull requests.
    default: "true"
  upload-sarif:
    description: Upload the findings to code scanning. It needs the permissions to write security events and to read actions.
    default: "false"
  base:
    description: The branch, tag or commit that the change is measured from. By default, the pull request's base branch.
  args:
    description: More arguments for troupe review, one to a line.
  github-token:
    description: The token that posts the review.
    default: ${{ github.token }}
outputs:
  exit-code:
    description: That of troupe review.
    value: ${{ steps.review.outputs.exit-code }}
  report:
    description: The path of the JSON report.
    value: ${{ runner.temp }}/troupe-report.json
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: 22
        package-manager-cache: false
    - name: Install Troupe
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        npm ci
    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/troupe-home/reuse
        key: troupe-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: troupe-
    - name: Review
      id: review
      shell: bash
      # Inputs reach the script as variables, so that no value can be read as a command.
      env:
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action-review.sh"
    - name: Keep what was paid for
      if: always()
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/troupe-home/reuse
        key: troupe-${{ github.run_id }}-${{ github.run_attempt }}
    - name: Upload to code scanning
      if: always() && inputs.upload-sarif == 'true' && steps.review.outputs.sarif != ''
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif }}
        category: troupe
