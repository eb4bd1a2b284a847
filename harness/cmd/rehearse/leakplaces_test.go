package main

import (
	"strings"
)

type fileTexts = map[string]string

// place is one where a password can be given. <PW> stands for it, and <PW64> for its base64.
type place struct {
	name  string
	files fileTexts
	// faults each replace some files, so that a library or a template refuses the password, or what is beside it.
	faults []fileTexts
	flags  []string
	// path is what is compared, if it is not prod or the scenario s.yaml.
	path string
}

// soundTree is beside every place. The chart puts the password in a selector, which diff quotes when it changes.
var soundTree = fileTexts{
	"chart/Chart.yaml":         "{apiVersion: v2, name: db, version: 1.0.0}",
	"chart/values.yaml":        "auth: {password: none}",
	"chart/values.schema.json": "{}",
	"chart/templates/db.yaml":  workloadWith("db", "{{ .Values.auth.password | toString | quote }}", "args: []"),
	"chart/templates/more.txt": "",
	"prod/web.yaml":            workloadWith("web", "web", "args: []"),
	"apps/web.yaml":            workloadWith("app", "app", "args: []"),
}

func workloadWith(name, label, container string) string {
	return strings.NewReplacer("NAME", name, "LABEL", label, "CONTAINER", container).Replace(`apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: default}
spec:
  selector: {matchLabels: {app: LABEL }}
  template:
    metadata: {labels: {app: LABEL }}
    spec:
      containers:
      - name: main
        image: example.test/NAME:1
        CONTAINER`)
}

func passwordSchema(rule string) fileTexts {
	return fileTexts{"chart/values.schema.json": `{"properties": {"auth": {"properties": {"password": ` + rule + `}}}}`}
}

func chartTemplate(text string) fileTexts { return fileTexts{"chart/templates/more.txt": text} }

var chartFaults = []fileTexts{
	passwordSchema(`{"pattern": "^[a-z]+$"}`),
	passwordSchema(`{"type": "string", "pattern": "^n", "maxLength": 4}`),
	passwordSchema(`{"type": "object", "additionalProperties": false}`),
	chartTemplate(`{{ fail (printf "refused %v" .Values.auth.password) }}`),
	chartTemplate(`{{ fail (toJson .Values) }}`),
	chartTemplate(`{{ fail (.Values.auth.password | toString | b64enc) }}`),
	chartTemplate(`{{ range .Values.auth.password }}{{ end }}`),
	chartTemplate(`{{ tpl (printf "%v {{" .Values.auth.password) . }}`),
	chartTemplate(`a: *{{ .Values.auth.password }}`),
	chartTemplate(`{{ mustToDate "2006" .Values.auth.password }}`),
}

func fluxKustomization(more string) string {
	return `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./apps
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
` + more
}

func fluxRelease(more string) string {
	return `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db, namespace: default}
spec:
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
` + more
}

func argoApplication(source string) string {
	return `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: db, namespace: argocd}
spec:
  destination: {server: https://kubernetes.default.svc, namespace: default}
  source:
` + source
}

func argoChart(helm string) fileTexts {
	source := "    repoURL: https://git.example.test/fleet.git\n    path: chart\n    helm:\n"
	return fileTexts{"prod/db.yaml": argoApplication(source + helm)}
}

func secretWith(fields string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: default}\n" + fields
}

func scenarioWith(vars, component string) string {
	return "apiVersion: rehearse/v1\nkind: Scenario\nname: s\nvars:\n  " + vars + "\nstack:\n  kubernetes: 1.31\n  db:\n    " +
		component + "\nsteps:\n- apply: [apps/web.yaml]\n- run: [login, '${db_password}']"
}

func kustomized(kustomization string) fileTexts {
	return fileTexts{
		"prod/apps.yaml":          fluxKustomization(""),
		"apps/kustomization.yaml": "resources: [web.yaml]\n" + kustomization,
	}
}

func withFile(files fileTexts, name, text string) fileTexts {
	files[name] = text
	return files
}

const (
	generatedSecret = "secretGenerator:\n- name: login\n  "
	inlineSecret    = "patches:\n- patch: |\n    apiVersion: v1\n    kind: Secret\n    metadata: {name: login}\n" +
		"    stringData:\n      login: <PW>"
	chartFromVariable = "helm: {chart: chart, values: {auth: {password: '${db_password}'}}}"
	substituted       = "${DB_PASSWORD}"
)

var substitutionFaults = []fileTexts{
	{"apps/web.yaml": workloadWith("app", "*"+substituted, "args: []")},
	{"apps/web.yaml": workloadWith("app", "app", substituted+": x")},
	{"apps/web.yaml": workloadWith("app", "app", "ports: [{containerPort: "+substituted+"}]")},
	{"apps/web.yaml": "{apiVersion: v1, kind: " + substituted + "}"},
}

var templateFaults = []fileTexts{
	{"db.yaml.j2": "{{ db_password is version('1.0', '>') }}"},
	{"db.yaml.j2": "a: *{{ db_password }}"},
	{"db.yaml.j2": "{% include db_password %}"},
	{"db.yaml.j2": "{{ {}[db_password] }}"},
	{"db.yaml.j2": "{{ 'a' | regex_replace(db_password ~ '(', '') }}"},
	{"db.yaml.j2": "{{ missing | mandatory(db_password) }}"},
}

var places = []place{
	{
		name: "set", files: fileTexts{"s.yaml": scenarioWith("db_password: none", chartFromVariable)},
		flags: []string{"--set", "db_password=<PW>"}, faults: chartFaults,
	},
	{name: "vars", files: fileTexts{"s.yaml": scenarioWith("db_password: <PW>", chartFromVariable)}, faults: chartFaults},
	{
		name: "scenario-values", faults: chartFaults,
		files: fileTexts{"s.yaml": scenarioWith("db_password: none",
			"helm:\n      chart: chart\n      values:\n        auth:\n          password: <PW>")},
	},
	{
		name: "vars-file", faults: templateFaults,
		files: fileTexts{
			"s.yaml": strings.ReplaceAll(scenarioWith("a: b", "{manifests: [db.yaml.j2], varsFiles: [vars.yaml]}"),
				"${db_password}", "a"),
			"vars.yaml": "user: app\ndb_password: <PW>", "db.yaml.j2": workloadWith("db", "'{{ db_password }}'", "args: []"),
		},
	},
	{
		name: "values-file", path: "chart", flags: []string{"-f", "values.yaml"}, faults: chartFaults,
		files: fileTexts{"values.yaml": "auth:\n  user: app\n  password: <PW>"},
	},
	{name: "chart-defaults", path: "chart", files: fileTexts{"chart/values.yaml": "auth:\n  password: <PW>"}, faults: chartFaults},
	{name: "secret-data", files: fileTexts{"prod/login.yaml": secretWith("immutable: true\ndata:\n  login: <PW64>")}},
	{name: "secret-data-not-encoded", files: fileTexts{"prod/login.yaml": secretWith("data: {login: <PW>}")}},
	{name: "secret-string-data", files: fileTexts{"prod/login.yaml": secretWith("immutable: true\nstringData:\n  login: <PW>")}},
	{
		name:  "secret-in-a-kustomization",
		files: withFile(kustomized(""), "apps/web.yaml", secretWith("stringData:\n  login: <PW>")),
		faults: []fileTexts{
			kustomized("patches: [{target: {kind: Secret}, patch: '[{op: test, path: /stringData/login, value: a}]'}]"),
			kustomized("replacements: [{source: {kind: Secret, fieldPath: stringData.login, options: {delimiter: /, index: 9}}," +
				" targets: [{select: {kind: Secret}}]}]"),
			kustomized("replacements: [{source: {kind: Secret, fieldPath: stringData.login.a}, targets: [{select: {kind: Secret}}]}]"),
		},
	},
	{
		name: "generator-literals", files: kustomized(generatedSecret + "literals:\n  - login=<PW>"),
		faults: []fileTexts{
			kustomized(generatedSecret + "literals:\n  - login=<PW>\n  - debug"),
			kustomized(generatedSecret + "literals:\n  - <PW>"),
			kustomized(generatedSecret + "literals:\n  - login=<PW>\n  - login=<PW>"),
			kustomized(generatedSecret + "literals:\n  - login: <PW>"),
			kustomized(generatedSecret + "behavior: merge\n  literals:\n  - login=<PW>"),
		},
	},
	{
		name: "generator-envs", files: withFile(kustomized(generatedSecret+"envs: [login.env]"), "apps/login.env", "LOGIN=<PW>"),
		faults: []fileTexts{{"apps/login.env": "LOGIN=<PW>\xff"}, {"apps/login.env": "LOGIN: <PW>\nLOGIN: <PW>"}},
	},
	{
		name: "generator-files", files: withFile(kustomized(generatedSecret+"files: [login]"), "apps/login", "<PW>"),
		faults: []fileTexts{kustomized(generatedSecret + "files: [login, login]")},
	},
	{
		name: "inline-patch", files: withFile(kustomized(inlineSecret), "apps/web.yaml", secretWith("")),
		faults: []fileTexts{
			kustomized(inlineSecret + "\n  path: web.yaml"),
			kustomized("patches:\n- patch: |\n    - {op: add, path: /stringData/password, value: <PW> }"),
			kustomized("patchesStrategicMerge:\n- |\n  kind: Secret\n  stringData:\n    login: <PW>"),
			kustomized("patchesJson6902:\n- target: {kind: Secret, name: login}\n  patch: |\n    op: add\n    password: <PW>"),
		},
	},
	{
		name:  "env",
		files: fileTexts{"prod/db.yaml": workloadWith("db", "db", "env:\n        - {name: DB_PASSWORD, value: <PW> }")},
	},
	{
		name: "env-of-a-job", // a Job's template cannot change, so diff quotes it
		files: fileTexts{"prod/job.yaml": `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: default}
spec:
  template:
    spec:
      containers:
      - name: main
        image: example.test/migrate:1
        args: [--db-password, <PW> ]
        command:
        - migrate
        - --api-token=<PW>
        env:
        - name: DB_PASSWORD
          value: <PW>`},
	},
	{
		name: "flux-values", faults: chartFaults,
		files: fileTexts{"prod/db.yaml": fluxRelease("  values:\n    auth:\n      password: <PW>")},
	},
	{
		name: "flux-values-from", faults: chartFaults,
		files: fileTexts{
			"prod/db.yaml":    fluxRelease("  valuesFrom: [{kind: Secret, name: login}]"),
			"prod/login.yaml": secretWith("stringData:\n  values.yaml: |\n    auth:\n      password: <PW>"),
		},
	},
	{
		name: "flux-target-path", faults: chartFaults,
		files: fileTexts{
			"prod/db.yaml":    fluxRelease("  valuesFrom: [{kind: Secret, name: login, valuesKey: a, targetPath: auth.password}]"),
			"prod/login.yaml": secretWith("stringData:\n  a: <PW>"),
		},
	},
	{
		name: "flux-substitute", faults: substitutionFaults,
		files: fileTexts{
			"prod/apps.yaml": fluxKustomization("  postBuild:\n    substitute:\n      DB_PASSWORD: <PW>"),
			"apps/web.yaml":  workloadWith("app", `"`+substituted+`"`, "args: []"),
		},
	},
	{
		name: "flux-substitute-from-set", faults: substitutionFaults, flags: []string{"--set=DB_PASSWORD=<PW>"},
		files: fileTexts{
			"prod/apps.yaml": fluxKustomization("  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
			"apps/web.yaml":  secretWith(`stringData: {login: "` + substituted + `"}`),
		},
	},
	{
		name: "argo-parameters", faults: chartFaults,
		files: argoChart("      parameters:\n      - name: auth.password\n        value: <PW>"),
	},
	{
		name:  "argo-parameter-list",
		files: argoChart("      parameters:\n      - name: auth.password\n        value: '{a}<PW>'"),
	},
	{name: "argo-values", files: argoChart("      values: |\n        auth:\n          password: <PW>"), faults: chartFaults},
	{name: "argo-values-object", files: argoChart("      valuesObject: {auth: {password: <PW> }}"), faults: chartFaults},
	{
		name:  "git-url",
		files: fileTexts{"prod/db.yaml": argoApplication("    repoURL: https://bot:<PW>@git.example.test/tool.git\n    path: x")},
	},
	{
		name: "registry-url",
		files: fileTexts{"prod/db.yaml": argoApplication(
			"    repoURL: bot:<PW>@registry.example.test/charts\n    chart: db\n    targetRevision: 1.0.0")},
	},
	{
		name: "repository-url",
		files: fileTexts{"s.yaml": scenarioWith("db_password: none",
			"helm:\n      repo: https://bot:<PW>@charts.example.test\n      chart: db\n      version: 1.0.0")},
	},
	{
		name:  "url-with-a-token",
		files: fileTexts{"s.yaml": scenarioWith("db_password: none", "manifests:\n    - https://example.test/a.yaml?token=<PW>")},
	},
	{
		name: "url-in-a-flag", path: "chart", flags: []string{"-f", "https://bot:<PW>@example.test/values.yaml"},
		files: fileTexts{"chart/values.yaml": "auth: {password: none}"},
	},
}
