#!/usr/bin/env bash
# The review step of action.yml. It exits as `troupe review` does.
set -euo pipefail

troupe() { node "$GITHUB_ACTION_PATH/dist/cli.js" "$@"; }

# Outside the checkout, since a review counts untracked files as added.
export TROUPE_HOME="$RUNNER_TEMP/troupe-home"
report="$RUNNER_TEMP/troupe-report.json"
sarif="$RUNNER_TEMP/troupe-report.sarif"
rm -f "$report" "$sarif"

args=(review --base "${INPUT_BASE:-origin/${GITHUB_BASE_REF:-}}" --budget "$INPUT_BUDGET" --output "$report")
if [[ -n "$INPUT_MODEL" ]]; then args+=(--model "$INPUT_MODEL"); fi
if [[ -n "$INPUT_FAIL_ON" ]]; then args+=(--fail-on "$INPUT_FAIL_ON"); fi
if [[ "$INPUT_COMMENT" == true ]]; then
  args+=(--comment)
  export GITHUB_TOKEN="$INPUT_GITHUB_TOKEN"
fi
while IFS= read -r argument; do
  if [[ -n "$argument" ]]; then args+=("$argument"); fi
done <<<"$INPUT_ARGS"
if [[ -n "$INPUT_ANTHROPIC_API_KEY" ]]; then export ANTHROPIC_API_KEY="$INPUT_ANTHROPIC_API_KEY"; fi
if [[ -n "$INPUT_OPENAI_API_KEY" ]]; then export OPENAI_API_KEY="$INPUT_OPENAI_API_KEY"; fi
unset INPUT_GITHUB_TOKEN INPUT_ANTHROPIC_API_KEY INPUT_OPENAI_API_KEY

code=0
troupe "${args[@]}" || code=$?
unset GITHUB_TOKEN
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [[ ! -f "$report" ]]; then exit "$code"; fi

troupe report last --format markdown >>"$GITHUB_STEP_SUMMARY"

# GitHub refuses an incomplete run's SARIF, and a part of the findings would close the alerts of the rest.
if [[ "$(jq .complete "$report")" == true ]]; then
  # It would also raise an alert for a dismissed finding, whatever its suppression says.
  troupe report last --format sarif | jq 'del(.runs[].results[] | select(.suppressions))' >"$sarif"
  echo "sarif=$sarif" >>"$GITHUB_OUTPUT"
fi
exit "$code"
