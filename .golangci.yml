version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, lll, misspell, nilerr, unconvert]
  settings:
    lll:
      line-length: 130
    misspell:
      ignore-rules: [behaviour, colour, licence]
    # Each layer imports only those below it: see docs/architecture.md. Tests may reach further.
    depguard:
      rules:
        engine:
          files: ["**/tools/internal/engine/**", "!$test"]
          list-mode: lax
          deny: [{pkg: hcpkit/, desc: the engine is the lowest layer}]
          allow: [hcpkit/tools/internal/engine]
        config:
          files: ["**/tools/internal/config/**", "!$test"]
          list-mode: lax
          deny: [{pkg: hcpkit/, desc: config imports only the engine}]
          allow: [hcpkit/tools/internal/engine, hcpkit/tools/internal/config]
        ui:
          files: ["**/tools/internal/ui/**", "!$test"]
          list-mode: lax
          deny: [{pkg: hcpkit/, desc: ui imports only config and the engine}]
          allow: [hcpkit/tools/internal/engine, hcpkit/tools/internal/config, hcpkit/tools/internal/ui]
        kube:
          files: ["**/tools/internal/kube/**", "!$test"]
          deny:
            - {pkg: hcpkit/tools/internal/platform, desc: kube knows no cloud}
            - {pkg: hcpkit/tools/internal/feature, desc: kube knows no feature}
            - {pkg: hcpkit/tools/internal/flow, desc: kube does not import the flow}
        platform:
          files: ["**/tools/internal/platform/**", "!$test"]
          deny:
            - {pkg: hcpkit/tools/internal/feature, desc: a cloud knows no feature}
            - {pkg: hcpkit/tools/internal/flow, desc: a cloud does not import the flow}
        feature:
          files: ["**/tools/internal/feature/**", "!$test"]
          deny:
            - {pkg: hcpkit/tools/internal/flow, desc: a feature does not import the flow}
        clouds:
          files: ["**/tools/internal/feature/**", "**/tools/internal/flow/**", "!$test"]
          deny:
            - {pkg: hcpkit/tools/internal/platform/azure, desc: reach a cloud through package platform}
            - {pkg: hcpkit/tools/internal/platform/aws, desc: reach a cloud through package platform}
            - {pkg: github.com/Azure/, desc: only platform/azure links the Azure SDK}
            - {pkg: github.com/aws/, desc: only platform/aws links the AWS SDK}
        karmada:
          files: ["**/tools/internal/feature/**", "!**/tools/internal/feature/karmada/**", "!$test"]
          deny: [{pkg: hcpkit/tools/internal/feature/karmada, desc: only the flow knows Karmada}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
