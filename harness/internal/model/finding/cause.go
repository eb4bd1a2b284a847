package finding

// Cause is one word for why a finding came about. docs/findings.md or docs/pull-requests.md names each.
// It is an alias, because the released API has Finding.Cause as a string.
type Cause = string

// Causes of a denial.
const (
	Authorizer     Cause = "authorizer"
	Escalation     Cause = "escalation"
	OwnerReference Cause = "owner-reference"
	Delegated      Cause = "delegated"
	SelfReview     Cause = "self-review"
)

// Causes of an unhealthy finding.
const (
	Crashing       Cause = "crashing"
	NotReady       Cause = "not-ready"
	NotRolledOut   Cause = "not-rolled-out"
	CannotCreate   Cause = "cannot-create-pods"
	CannotStart    Cause = "cannot-start"
	Unschedulable  Cause = "unschedulable"
	Failed         Cause = "failed"
	Restarted      Cause = "restarted"
	Flapping       Cause = "flapping"
	NoPods         Cause = "no-pods"
	FewerPods      Cause = "fewer-pods"
	APIUnavailable Cause = "unavailable"
	Condition      Cause = "condition"
	NotReconciled  Cause = "not-reconciled"
	StuckDeleting  Cause = "stuck-deleting"
	NoNewWork      Cause = "no-new-work"
	TestFailed     Cause = "test-failed"
)

// Causes of a pod that waits for an image. They lead to an error, and never to a finding.
const (
	CannotPull Cause = "cannot-pull"
	Pulling    Cause = "pulling"
)

// Causes of an undrainable finding.
const (
	NeverAllows         Cause = "never-allows"
	OverlappingBudgets  Cause = "overlapping-budgets"
	UnreadyPods         Cause = "unready-pods"
	NowhereToReschedule Cause = "nowhere-to-reschedule"
	BudgetNotComputed   Cause = "budget-not-computed"
	EvictionRefused     Cause = "refused"
	WillNotTerminate    Cause = "will-not-terminate"
	WebhookDeadlock     Cause = "webhook-deadlock"
)

// Causes of a lost finding.
const (
	Deleted       Cause = "deleted"
	SecretChanged Cause = "changed"
	FieldDropped  Cause = "field-dropped"
	LeftBehind    Cause = "left-behind"
	TwoWriters    Cause = "two-writers"
	Recreated     Cause = "recreated"
	CloudRole     Cause = "cloud-role"
)

// Causes of an api-error finding.
const (
	NotFound    Cause = "not-found"
	ServerError Cause = "server-error"
	Rejected    Cause = "rejected"
	Unreadable  Cause = "unreadable"
	Unwritable  Cause = "unwritable"
	StaleCRD    Cause = "stale-crd"
)

// Causes of an unreachable finding.
const (
	NoEndpoints Cause = "no-endpoints"
	Port        Cause = "port"
	Webhook     Cause = "webhook"
	PodToPod    Cause = "pod-to-pod"
	DNS         Cause = "dns"
)

// Causes of an unavailable finding.
const (
	RequestsFail     Cause = "requests-fail"
	OverLimit        Cause = "over-limit"
	OverLimitInDrain Cause = "over-limit-in-drain"
	Route            Cause = "route"
	Backend          Cause = "backend"
	Scrape           Cause = "scrape"
)

// Causes of a dangling finding.
const (
	TargetRemoved Cause = "removed"
	TargetMissing Cause = "missing"
	PolicyBlocks  Cause = "blocked"
)

// Causes of an upgrade-failed finding.
const (
	StoredVersion     Cause = "stored-version"
	Conflict          Cause = "conflict"
	UndefinedVariable Cause = "undefined-variable"
	NotDeployed       Cause = "not-deployed"
)

// Causes that only diff gives.
const (
	Immutable       Cause = "immutable"
	Invalid         Cause = "invalid"
	NotOwned        Cause = "not-owned"
	StoredManifest  Cause = "stored-manifest"
	Tightened       Cause = "tightened"
	DanglingBinding Cause = "dangling-binding"
)
