version: "2"
run:
  build-tags: [e2e, release, soak]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, nilerr, noctx, revive, unconvert, unparam, usestdlibvars]
  settings:
    # A folder of harness/internal imports only those before it.
    depguard:
      rules:
        model:
          files: ["**/harness/internal/model/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/render}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/judge}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/cluster}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/output}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/command}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/testing}
        render:
          files: ["**/harness/internal/render/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/judge}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/cluster}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/output}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/command}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/testing}
        judge:
          files: ["**/harness/internal/judge/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/cluster}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/output}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/command}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/testing}
        cluster:
          files: ["**/harness/internal/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/output}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/command}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/testing}
        output:
          files: ["**/harness/internal/output/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/command}
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/testing}
        command:
          files: ["**/harness/internal/command/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/testing}
        helm:
          files: ["**/harness/**", "!**/harness/internal/render/helm/**", "!$test"]
          deny:
            - {pkg: helm.sh/helm/v3}
            - {pkg: helm.sh/helm/v4/pkg/action}
            - {pkg: helm.sh/helm/v4/pkg/engine}
        gitops:
          files: ["**/harness/internal/render/gitops/**", "!$test"]
          deny:
            - {pkg: github.com/kube-rehearse/rehearse/harness/internal/render/plan}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kube-rehearse/rehearse]
