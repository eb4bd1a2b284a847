package reference

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// graphOf reads one object a line, in the namespace shop. It goes through JSON, as saved evidence does.
func graphOf(t testing.TB, lines string, earlier *Graph) *Graph {
	t.Helper()
	var sources []Source
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		var content map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(line), &content), line)
		sources = append(sources, Source{Object: object.Scopes{}.Place(object.New(content, input.Pos{}), "shop")})
	}
	saved, err := json.Marshal(Read(sources, earlier))
	require.NoError(t, err)
	var graph Graph
	require.NoError(t, json.Unmarshal(saved, &graph))
	return &graph
}

func manifest(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {app: %[3]s}}, %s}\n", apiVersion, kind, name, rest)
}

func core(kind, name, rest string) string { return manifest("v1", kind, name, rest) }

func deployment(name, container, pod string) string {
	spec := fmt.Sprintf("spec: {template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: main, %s}], %s}}}", name, container, pod)
	return manifest("apps/v1", "Deployment", name, spec)
}

func service(name, app, ports string) string {
	return core("Service", name, fmt.Sprintf("spec: {selector: {app: %s}, ports: [%s]}", app, ports))
}

func monitor(app string) string {
	spec := fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, endpoints: [{port: metrics}]}", app)
	return manifest("monitoring.coreos.com/v1", "ServiceMonitor", "scrape", spec)
}

func policy(app, rest string) string {
	spec := fmt.Sprintf("spec: {podSelector: {matchLabels: {app: %s}}, %s}", app, rest)
	return manifest("networking.k8s.io/v1", "NetworkPolicy", app, spec)
}

const checksDB = "healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: db, namespace: shop}]"

func sync(name, spec string) string {
	return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "spec: {"+spec+"}")
}

func TestCompare(t *testing.T) {
	var (
		settings   = core("ConfigMap", "settings", "data: {mode: fast}")
		reader     = deployment("web", "envFrom: [{configMapRef: {name: settings}}]", "")
		optional   = deployment("web", "envFrom: [{configMapRef: {name: settings, optional: true}}]", "")
		plain      = deployment("web", "", "")
		password   = deployment("web", "env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: password}}}]", "")
		db         = deployment("db", "ports: [{name: sql, containerPort: 5432}, {name: metrics, containerPort: 9187}]", "")
		dbService  = service("db", "db", "{name: sql, port: 5432}, {name: metrics, port: 9187}")
		client     = deployment("web", `env: [{name: URL, value: "postgres://u:p@db:5432/x"}]`, "")
		ingress    = manifest("networking.k8s.io/v1", "Ingress", "db", "spec: {defaultBackend: {service: {name: db, port: {name: sql}}}}")
		fromWeb    = policy("db", "ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]")
		bothPorts  = policy("db", "ingress: [{ports: [{port: 5432}, {port: 9187}]}]")
		prometheus = manifest("monitoring.coreos.com/v1", "Prometheus", "p", "spec: {serviceMonitorSelector: {matchLabels: {app: scrape}}}")
		scaler     = manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {kind: Deployment, name: web}, metrics: [{resource: {name: cpu, target: {type: Utilization}}}]}")
		injector   = manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "w", `webhooks: [{name: w.test, clientConfig: {service: {name: hook, namespace: mesh}}, rules: [{apiGroups: [""], resources: [pods], operations: [CREATE]}], objectSelector: {matchLabels: {app: web}}}]`)
		with       = func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	)
	for _, c := range []struct{ name, before, after, want string }{
		{"nothing changes", reader + settings, reader + settings, ""},
		{"a ConfigMap is renamed", reader + settings, reader + with(settings, "settings", "options"),
			"fails: Deployment shop/web names ConfigMap shop/settings (in envFrom), which the step removed"},
		{"its reader follows", reader + settings, with(reader+settings, "settings", "options"), ""},
		{"an optional one is removed", optional + settings, optional, "warns: Deployment shop/web names ConfigMap"},
		{"a new optional name", plain, optional, ""},
		{"a new name", plain, reader, "warns: Deployment shop/web now names ConfigMap shop/settings (in envFrom), which does not exist"},
		{"an optional name that becomes required", optional, reader, "warns: Deployment shop/web now names"},
		{"the old side lacked it too", reader, with(reader, "web", "site"), ""},
		{"another key of a Secret that neither side has", password, with(password, "key: password", "key: other"), ""},
		{"a key is renamed", password + core("Secret", "login", "stringData: {password: x}"), password + core("Secret", "login", "data: {pass: eA==}"),
			"fails: Deployment shop/web names the key password of Secret shop/login (in env P), which the step removed"},
		{"a controller takes a Secret over", password + core("Secret", "login", "stringData: {password: x}"),
			password + manifest("external-secrets.io/v1", "ExternalSecret", "login", "spec: {}"), ""},
		{"a workload with no replicas", with(reader, "spec: {template", "spec: {replicas: 0, template") + settings,
			with(reader, "spec: {template", "spec: {replicas: 0, template"), "warns: Deployment shop/web names"},
		{"a file that is mounted by its subPath", deployment("web", "volumeMounts: [{name: v, subPath: mode}]", "volumes: [{name: v, configMap: {name: settings}}]") + settings,
			deployment("web", "volumeMounts: [{name: v, subPath: mode}]", "volumes: [{name: v, configMap: {name: settings}}]") + with(settings, "mode", "speed"),
			"fails: Deployment shop/web names the key mode of ConfigMap shop/settings"},
		{"a volume that nothing mounts", plain, deployment("web", "", "volumes: [{name: v, secret: {secretName: gone}}]"), ""},
		{"what every cluster has", plain, deployment("web", "", "serviceAccountName: default, priorityClassName: system-node-critical"), ""},
		{"an autoscaler's workload is renamed", plain + manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {kind: Deployment, name: web}}"),
			with(plain, "web", "site") + manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {scaleTargetRef: {kind: Deployment, name: web}}"),
			"fails: HorizontalPodAutoscaler shop/web names Deployment shop/web"},
		{"an autoscaler loses its request", deployment("web", "resources: {requests: {cpu: 1}}", "") + scaler, plain + scaler,
			"fails: HorizontalPodAutoscaler shop/web names the cpu request of every container of Deployment shop/web"},
		{"a webhook takes another label", plain + injector, plain + with(injector, "{app: web}}}", "{mesh: joined}}}"), "fails: Deployment shop/web was covered by the webhook w.test"},
		{"the workload gives its label up", plain + injector, with(plain, "{app: web}", "{app: site}") + injector, "warns: Deployment shop/web was covered"},
		{"a webhook for all pods is narrowed", plain + with(injector, "{app: web}}}", "{}}}"), plain + with(injector, "{app: web}}}", "{mesh: joined}}}"), ""},
		{"an Ingress's port is renamed", ingress + dbService, ingress + with(dbService, "sql", "tcp"), "fails: Ingress shop/db names the port sql of Service shop/db"},
		{"an Ingress takes a wrong port", ingress + dbService, with(ingress, "sql", "tcp") + dbService, "fails: Ingress shop/db now names Service shop/db (in backend), which has no port tcp"},
		{"an operator's secretRef", manifest("a.test/v1", "Store", "s", "spec: {auth: {secretRef: {name: login}}}") + core("Secret", "login", ""),
			manifest("a.test/v1", "Store", "s", "spec: {auth: {secretRef: {name: login}}}"), "fails: Store shop/s names Secret shop/login"},
		{"a new one, which the operator may create", plain, manifest("a.test/v1", "Store", "s", "spec: {secretRef: {name: login}}"), ""},

		{"a monitor's port is renamed", dbService + monitor("db"), with(dbService, "metrics", "http") + monitor("db"),
			"fails: ServiceMonitor shop/scrape selects the port metrics of Services with the labels {app=db} in shop, and now none has that port"},
		{"the monitor follows", dbService + monitor("db"), with(dbService+monitor("db"), "metrics", "http"), ""},
		{"a monitor takes wrong labels", dbService + monitor("db"), dbService + monitor("sql"), "fails: ServiceMonitor shop/scrape now selects"},
		{"a new monitor with no target", dbService, dbService + monitor("sql"), "warns: ServiceMonitor shop/scrape now selects"},
		{"a monitor loses the label that Prometheus wants", prometheus + dbService + monitor("db"),
			prometheus + dbService + with(monitor("db"), "{app: scrape}", "{}"), "fails: ServiceMonitor shop/scrape has no effect any more"},

		{"a Service is renamed under its client", client + dbService, client + service("sql", "db", "{port: 5432}"),
			"fails: Deployment shop/web names Service shop/db (in env URL), which the step removed"},
		{"its port moves", client + dbService, client + with(dbService, "5432", "5433"), "fails: Deployment shop/web names the port 5432 of Service shop/db"},
		{"a part is switched off, and its address stays", client + dbService, client, "warns: Deployment shop/web names Service shop/db"},
		{"an address in a ConfigMap", reader + core("ConfigMap", "settings", `data: {DB_HOST: db, DB_PORT: "5432"}`) + dbService,
			reader + core("ConfigMap", "settings", `data: {DB_HOST: db, DB_PORT: "5432"}`) + with(dbService, "5432", "5433"),
			"fails: Deployment shop/web names the port 5432 of Service shop/db (in key DB_HOST of ConfigMap settings)"},
		{"an image, a comment and a word are no address", deployment("web", `args: ["db:7", "# http://db", db]`, "") + dbService,
			deployment("web", `args: ["db:7", "# http://db", db]`, "") + service("sql", "db", "{port: 5432}"), ""},

		{"the pods' port moves, and the policy stays", db + dbService + bothPorts,
			with(db, "9187", "9188") + with(dbService, "9187", "9187, targetPort: 9188") + bothPorts,
			"fails: NetworkPolicy shop/db does not admit port 9188, to which Service shop/db sends its port 9187"},
		{"the policy names the port", db + dbService + with(bothPorts, "9187", "metrics"),
			with(db+dbService, "9187", "9188") + with(bothPorts, "9187", "metrics"), ""},
		{"a new policy closes a port that nothing names", db + dbService, db + dbService + policy("db", "ingress: [{ports: [{port: 5432}]}]"),
			"warns: NetworkPolicy shop/db does not admit port 9187"},
		{"and one that a monitor names", db + dbService + monitor("db"),
			db + dbService + monitor("db") + policy("db", "ingress: [{ports: [{port: 5432}]}]"), "fails: NetworkPolicy shop/db does not admit port 9187"},
		{"a new policy admits the client", client + db + dbService, client + db + dbService + fromWeb, ""},
		{"the client loses its label", client + db + dbService + fromWeb, with(client, "{app: web}", "{app: site}") + db + dbService + fromWeb,
			"fails: Deployment shop/web names the port 5432 of Service shop/db (in env URL), and NetworkPolicy shop/db now keeps it from there"},
		{"a new egress policy forgets DNS", client + db + dbService, client + db + dbService + policy("web", "policyTypes: [Egress], egress: [{ports: [{port: 5432}]}]"),
			"fails: Deployment shop/web names the port 5432 of Service shop/db (in env URL), and NetworkPolicy shop/web"},

		{"a Kustomization is renamed", sync("store", "") + sync("app", "dependsOn: [{name: store}]"), sync("storage", "") + sync("app", "dependsOn: [{name: store}]"),
			"fails: Kustomization shop/app names Kustomization shop/store (in dependsOn), which the step removed"},
		{"a health check loses its target", db + sync("app", checksDB), sync("app", checksDB),
			"fails: Kustomization shop/app names Deployment shop/db (in healthChecks), which the step removed"},
		{"one that wait overrides", db + sync("app", "wait: true, "+checksDB), sync("app", "wait: true, "+checksDB), ""},
		{"a new one for what a chart may have", sync("app", ""), sync("app", checksDB), ""},
		{"a namespace that nothing makes", plain, plain + sync("app", "targetNamespace: nowhere"), "warns: Kustomization shop/app now names Namespace nowhere"},
		{"one in which the old side has objects", plain, plain + sync("app", "targetNamespace: shop"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := graphOf(t, c.before, nil)
			var got []string
			for _, b := range Compare(NewIndex(before), NewIndex(graphOf(t, c.after, before))) {
				got = append(got, map[bool]string{true: "fails: ", false: "warns: "}[b.Fails]+b.From.String()+" "+b.What)
			}
			if c.want == "" {
				assert.Empty(t, got)
			} else if assert.Len(t, got, 1) {
				assert.Contains(t, got[0], c.want)
			}
		})
	}
}

func TestAKindThatWasNotReadIsNotJudged(t *testing.T) {
	reader := deployment("web", "envFrom: [{secretRef: {name: login}}]", "")
	before, after := graphOf(t, reader+core("Secret", "login", ""), nil), graphOf(t, reader, nil)
	require.Len(t, Compare(NewIndex(before), NewIndex(after)), 1)
	after.Unread = []string{"Secret"}
	assert.Empty(t, Compare(NewIndex(before), NewIndex(after)))
}

func TestAGraphHoldsNoValue(t *testing.T) {
	graph := graphOf(t, service("db", "db", "{port: 5432}")+
		core("Secret", "login", `stringData: {url: "postgres://db:5432/hunter2"}`)+
		core("ConfigMap", "settings", `data: {url: "postgres://db:778899!hunter2@db/x"}`)+
		deployment("web", `env: [{name: DB_HOST, value: hunter2}], args: ["http://db:778899"]`, ""), nil)
	saved, err := json.Marshal(graph)
	require.NoError(t, err)
	assert.NotRegexp(t, "hunter2|778899", string(saved))
	assert.Empty(t, graph.Nodes[1].Names, "not even which Service a Secret names")
}

func TestDeadlocks(t *testing.T) {
	const onPods = `rules: [{apiGroups: [""], resources: [pods], operations: [CREATE]}]`
	for fields, want := range map[string]int{
		onPods: 1,
		`rules: [{apiGroups: ["*"], resources: ["*"], operations: ["*"]}]`:                                                        1,
		`rules: [{apiGroups: [""], resources: [pods], operations: [UPDATE]}]`:                                                     0,
		`rules: [{apiGroups: [""], resources: [pods/exec, services], operations: [CREATE]}]`:                                      0,
		onPods + ", failurePolicy: Ignore":                                                                                        0,
		onPods + ", objectSelector: {matchLabels: {inject: yes-please}}":                                                          0,
		onPods + ", matchConditions: [{name: others, expression: 'false'}]":                                                       0,
		onPods + ", namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop]}]}": 0,
		onPods + ", namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [else]}]}": 1,
	} {
		webhook := "webhooks: [{name: w.test, clientConfig: {service: {name: hook, namespace: shop}}, " + fields + "}]"
		graph := graphOf(t, deployment("hook", "", "")+service("hook", "hook", "{port: 443}")+
			manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "w", webhook), nil)
		assert.Len(t, NewIndex(graph).Deadlocks(), want, fields)
	}
}

func BenchmarkCompareAThousandApplications(b *testing.B) {
	var all strings.Builder
	for i := range 1000 {
		name := fmt.Sprint("app", i)
		all.WriteString(deployment(name, `args: ["http://app0"]`, "") + service(name, name, "{name: http, port: 80}") +
			policy(name, "ingress: [{ports: [{port: 80}]}]"))
	}
	graph := graphOf(b, all.String(), nil)
	for b.Loop() {
		require.Empty(b, Compare(NewIndex(graph), NewIndex(graph)))
	}
}
