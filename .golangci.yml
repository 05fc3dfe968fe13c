version: "2"

run:
  build-tags: [e2e, bench]

linters:
  # make lint runs go vet itself.
  disable: [govet]
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gochecknoglobals
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: \.Sleep$
          msg: requeue, or wait for a condition
        - pattern: ^(testing\.)?[tT]\.Skip(f|Now)?$
          msg: a missing component fails a test
    # Every import points down the layout in designs/architecture.md. test/integration/layout checks
    # the order inside internal/, and what each program links through other packages.
    depguard:
      rules:
        features:
          list-mode: lax
          files: ["**/pkg/**", "!**/pkg/karpenter/**", "!**/pkg/lifecycle/lifecycletest/**", "!$test"]
          allow: [github.com/slipway-sh/slipway/pkg/apis]
          deny:
            - {pkg: github.com/slipway-sh/slipway/pkg, desc: features meet through API objects and never import each other}
            - {pkg: github.com/slipway-sh/slipway/internal/cli, desc: features do not read flags}
        libraries:
          list-mode: lax
          files: ["**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-sh/slipway/cmd, desc: libraries do not import commands}
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**"]
          allow: [github.com/slipway-sh/slipway/pkg/apis]
          deny:
            - {pkg: github.com/slipway-sh/slipway/pkg, desc: internal packages do not import features}
            - {pkg: github.com/slipway-sh/slipway/cmd, desc: internal packages do not import commands}
        plugin:
          list-mode: lax
          files: ["**/cmd/kubectl-slipway/internal/**"]
          allow: [github.com/slipway-sh/slipway/pkg/apis]
          deny:
            - {pkg: github.com/slipway-sh/slipway/pkg, desc: the plugin shares decisions with the features through internal packages}
        apis:
          list-mode: lax
          files: ["**/pkg/apis/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-sh/slipway, desc: pkg/apis is the bottom layer}
        agent:
          list-mode: lax
          files:
            - "**/cmd/{slipway-agent,slipway-scanner}/**"
            - "**/internal/{readiness,integrity,nodestate,kube,cli,text}/**"
            - "**/pkg/{agent,apis}/**"
            - "!$test"
          deny:
            - {pkg: sigs.k8s.io/karpenter, desc: the agent and the scanner link no Karpenter code}
            - {pkg: github.com/slipway-sh/slipway/internal/nodeclaim, desc: "the agent and the scanner link no Karpenter code, which this package imports"}
            - {pkg: github.com/slipway-sh/slipway/internal/provider, desc: "the agent and the scanner link no Karpenter code, which this package imports"}
            - {pkg: github.com/slipway-sh/slipway/internal/leader, desc: "the agent and the scanner link no Karpenter code, which this package imports"}
            - {pkg: github.com/slipway-sh/slipway/internal/faultinject, desc: "the agent and the scanner link no Karpenter code, which this package imports"}
        product:
          list-mode: lax
          files: ["**/cmd/**", "**/internal/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/slipway-sh/slipway/test, desc: the product does not depend on its tests}
            - {pkg: sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle, desc: pkg/lifecycle is an implementation of its own}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests share a cluster and fixtures, and Karpenter's specs set the adapter's variables.
      - path: (_test\.go|test/integration/conformance/lifecycle/)
        linters: [gochecknoglobals]
      # Karpenter's event recorder takes only the older kind.
      - text: "SA1019: .*GetEventRecorderFor"
        linters: [staticcheck]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/slipway-sh/slipway]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
