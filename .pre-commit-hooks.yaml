# Hooks for the pre-commit framework. Both run the `toprope` on PATH; see docs/secrets.md.
- id: toprope-scan
  name: Toprope (secrets in the staged change)
  description: Stops a commit that adds a secret or a credential store.
  entry: toprope scan --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: "3.2.0"

- id: toprope-scan-files
  name: Toprope (secrets in files)
  description: Scans whole files, as `pre-commit run --all-files` needs.
  entry: toprope scan --
  language: system
  require_serial: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
