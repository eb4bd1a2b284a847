// Package timing holds every duration that decides when a wait ends, or what a restart is put down to.
// A scenario sets the other two: timeout and settle.
package timing

import "time"

// Sampling.
const (
	// Sample is the pause between two reads of the cluster.
	Sample = 500 * time.Millisecond
	// ExternalSample is longer, since a cluster that is not ours has other work to do.
	ExternalSample = 2 * time.Second
	// SampleTimeout bounds one read.
	SampleTimeout = 10 * time.Second
	// StaleSample is the age at which a sample says nothing of the present.
	StaleSample = 20 * time.Second
	// Review is how long the answer of an access review is reused during a wait.
	Review = 2 * time.Second
	// Observation bounds the reads and reviews at the end of a wait.
	Observation = 2 * time.Minute
	// StatusPrecision is that of the times in an object's status.
	StatusPrecision = time.Second
)

// Settling.
const (
	leastPatience = 20 * time.Second
	// LeaseRetries is how long a candidate may take to notice that a lease has expired.
	LeaseRetries = 15 * time.Second
	// LongestBackoff is client-go's, with its jitter.
	LongestBackoff = time.Minute
	// LongestCrashLoop is the longest run after which a container is expected to crash again.
	LongestCrashLoop = time.Minute
	// CrashReport is how long a kubelet may take to report that a container has ended.
	CrashReport = 3 * time.Second
	// BeforeKubeadm is the health that must last before kubeadm runs again, since it retries little.
	BeforeKubeadm = 5 * time.Second
	// Kubeadm is the least that kubeadm gets: its own limit is 5 minutes for each static pod.
	Kubeadm = 15 * time.Minute
	// NetworkLag is how long routes and Service rules may lag the pods that they lead to.
	NetworkLag = 30 * time.Second
)

// Patience is how long a workload with a known obstacle may go without progress.
func Patience(settle time.Duration, startingStack bool) time.Duration {
	usual := max(leastPatience, 3*settle)
	if startingStack {
		return 2 * usual // the parts of a new stack wait for each other
	}
	return usual
}

// Starting in kind.
const (
	// RefusedPull is how long a pod of the starting stack is given to get its image. The kubelet tries again after 10 s.
	RefusedPull = 15 * time.Second
	// StartWatch is the pause between two looks for what can never start.
	StartWatch = 2 * time.Second
)

// Recovery is how long a controller, a Service or an API may stay broken, with no change, after the pods are healthy.
func Recovery(settle time.Duration) time.Duration { return 2 * Patience(settle, false) }

// Calls and requests.
const (
	// Inventory is the pause between two inventories while something may yet recover.
	Inventory = 2 * time.Second
	// Call bounds one list or dry run of our own. A webhook gets 10 s by default.
	Call = 15 * time.Second
	// StillFailing is the least silence after which a client is taken to have given up a call that fails.
	StillFailing = 5 * time.Second
	// HotLoop is the time within which ten writes of one object make a loop.
	HotLoop = 5 * time.Second
	// LongDeletion is how long a deletion that was not seen to begin must have lasted to count as stuck.
	LongDeletion = 10 * time.Minute
	// Request is the pause between two requests through a Service, and RequestTimeout bounds one.
	Request        = 200 * time.Millisecond
	RequestTimeout = 3 * time.Second
	// CronRun is how long a CronJob's test run is waited for, if the step's timeout allows.
	CronRun = 90 * time.Second
)

// Suspicions.
const (
	// Suspicion is the pause between two looks at the logs and the probes while one lasts.
	Suspicion = 3 * time.Second
	// LongestSuspicion is how long a new error line is watched. controller-runtime gives up on a cache after 2 minutes.
	LongestSuspicion = 150 * time.Second
	// FirstRepeat is how soon a line must come again to be watched. controller-runtime retries a kind every 10 s.
	FirstRepeat = 11 * time.Second
	// SlowestRepeat is the longest wait for a line that has come only two or three times.
	SlowestRepeat = 45 * time.Second
	// SlowestScrape is how long a program may take to call a kubelet. Prometheus does so once a minute by default.
	SlowestScrape = 75 * time.Second
	// LongestLiveness is how long the kubelet is given to act on a liveness probe that fails.
	LongestLiveness = 15 * time.Minute
	// TokenCache is how long the API server goes on accepting a token that it has checked, and the time of its status.
	TokenCache = 10*time.Second + 2*StatusPrecision
	// DependencyLag is how long after a workload went down a pod that needs it may fail its probes.
	DependencyLag = 45 * time.Second
)

// Draining.
const (
	// ConfirmBlock is how long a refusal must look final, since a budget's status lags its pods.
	ConfirmBlock = 3 * time.Second
	// LiftOwnBudget is how long after a cordon a budget that the scenario applied may still be lifted.
	LiftOwnBudget = 10 * time.Second
	// LiftOperatorBudget is the same for an operator's budget or webhook. It may move data or a leader first.
	LiftOperatorBudget = time.Minute
	// QuietAfterDrain ends a trial drain. The same programs were just watched for all of settle.
	QuietAfterDrain = 2 * time.Second
)

// Restarts that the run itself brings about.
const (
	// AfterOperation covers leaders that exit after an outage, and a new kubelet's restart of its containers.
	AfterOperation = 15 * time.Second
	// AfterNodeRestart covers a node's boot, after which its kubelet reports the containers that it lost.
	AfterNodeRestart = time.Minute
	// BeforeAPIServerStart is the outage before a start. The audit log shows only the outage's end.
	BeforeAPIServerStart = 45 * time.Second
)

// Pulls that a node waits for.
const (
	// SlowPull is long enough for other pods, Jobs and hooks to give up on the one that waits.
	SlowPull = 10 * time.Second
	// NoticeablePull is long enough to put an outage over its limit.
	NoticeablePull = time.Second
)

// The machine.
const (
	// NodeCheck is the pause between two looks at the nodes' containers.
	NodeCheck = 10 * time.Second
	// EngineSilence is how long the container engine may fail to answer those.
	EngineSilence = 2 * time.Minute
	// Canary is the pause between two planted denials.
	Canary = time.Second
	// CanaryDeadline is how long one may take to reach the audit log.
	CanaryDeadline = 15 * time.Second
	// Starved is the least wait for a processor from which late pods are put down to the machine.
	Starved = 10 * time.Second
	// ShortestSilence leaves out the single answer of an API server that a busy machine delays.
	ShortestSilence = 10 * time.Second
	// LongSilence is more than a busy machine explains.
	LongSilence = 20 * time.Second
)
