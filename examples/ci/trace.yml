# Copy to .github/workflows/trace.yml. Set the repository variable TRACEFAB_GIT to the address of tracefab's
# repository, and point the step "Simulate and check" at your own design.
name: trace
on: [push, pull_request]
permissions:
  contents: read

jobs:
  trace:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - name: Install the tools
        env:
          TRACEFAB_GIT: ${{ vars.TRACEFAB_GIT }}
        run: |
          sudo apt-get update && sudo apt-get install -y iverilog
          cargo install --locked --git "$TRACEFAB_GIT" tracefab

      - name: Simulate and check
        run: examples/ci/check-trace run

      - name: Sum up and export the trace
        if: ${{ !cancelled() && hashFiles('run/trace/metadata') != '' }}
        run: |
          { echo '```'; tracefab stats run/trace; echo '```'; } >>"$GITHUB_STEP_SUMMARY"
          tracefab decode run/trace -o run/trace.vcd
          tracefab decode run/trace -o run/trace.pftrace

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: trace
          path: run/trace*
