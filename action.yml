name: sentproof
description: Put sentproof on the PATH, and run scenarios with it.

inputs:
  scenarios:
    description: Scenario files or folders, one a line. Without any, sentproof is only put on the PATH.
    default: ""
  args:
    description: Further arguments of "sentproof run", one a line, such as --parallel=4.
    default: ""
  report:
    description: The folder for the report.
    default: sentproof-report
  binary:
    description: The path of a sentproof program. Without it, one is built from the action's source, which needs Go.
    default: ""

outputs:
  state:
    description: That of the worst run (complete, partial, unverified or side_effect), or error if none could be done.
    value: ${{ steps.run.outputs.state }}

runs:
  using: composite
  steps:
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action"'
      env:
        INPUT_SCENARIOS: ${{ inputs.scenarios }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_BINARY: ${{ inputs.binary }}
