package evidence

import (
	"cmp"
	"time"
)

// Work is what the stack was measured to be doing, from its nodes.
type Work struct {
	Routes   []RouteRequest   `json:"routes,omitempty"`
	Backends []BackendRequest `json:"backends,omitempty"`
	Scrapes  []Scrape         `json:"scrapes,omitempty"`
	Volumes  []Volume         `json:"volumes,omitempty"`
	// Pods are those that mount a claim, and those that may have taken the place of one that did.
	Pods []PodFiles `json:"pods,omitempty"`
	// SharedClaims are those since the last observation.
	SharedClaims []SharedClaim `json:"sharedClaims,omitempty"`
}

// Reply is an HTTP status, or why none came. For a connection with no request, the zero value is success.
type Reply struct {
	Status int            `json:"status,omitempty"`
	Error  UnscrubbedText `json:"error,omitempty"`
}

// Served reports whether a server knew the path. A demand to log in, or to use another method, shows that too.
func (r Reply) Served() bool {
	return r.Status > 0 && r.Status < 400 || r.Status == 401 || r.Status == 403 || r.Status == 405
}

// RouteRequest is a GET for one host and path of an Ingress, an HTTPRoute or an IngressRoute.
type RouteRequest struct {
	// Number is the same for each request of one host, rule and variant in a run. Those may be secrets, and be scrubbed.
	Number int `json:"number"`
	Route  Ref `json:"route"`
	// Host is empty if the rule is for every host. Rule is its path, as it is written.
	Host UnscrubbedText `json:"host,omitempty"`
	Rule UnscrubbedText `json:"rule"`
	// Path is what was asked for, and Variant says where that came from.
	Path    UnscrubbedText `json:"path"`
	Variant RouteVariant   `json:"variant,omitempty"`
	// Services are those that the rule leads to.
	Services []Ref `json:"services,omitempty"`
	// Withdrawn is true if the last observation had the rule, and no route has it now.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Replies has one for each port of a controller that has served any route.
	Replies []RouteReply `json:"replies,omitempty"`
}

// RouteVariant is empty for a request of the rule's own path. Many programs answer 404 there.
type RouteVariant string

// The other paths that are asked for.
const (
	// ProbePath is the path of a probe of the rule's backend, if the rule covers it.
	ProbePath RouteVariant = "probe"
	// PrefixedProbePath is the rule's path and then the probe's, for a rule that strips its prefix.
	PrefixedProbePath RouteVariant = "prefixed-probe"
)

// Entrance is a port on which a controller takes requests.
type Entrance struct {
	// Through is a Service, or a workload that listens on its node.
	Through Ref    `json:"through"`
	Port    int32  `json:"port"`
	Scheme  string `json:"scheme"`
}

// RouteReply is what one entrance answered.
type RouteReply struct {
	Entrance
	Reply
	// End is what came of following a redirect on the same host. It is zero if none was followed.
	End         Reply       `json:"end,omitzero"`
	Certificate Certificate `json:"certificate,omitempty"`
}

// Last is the answer that a browser ends with.
func (r RouteReply) Last() Reply { return cmp.Or(r.End, r.Reply) }

// Certificate says whom a server's certificate names. It is empty if none was seen.
type Certificate string

// Whether it names the host that was asked for.
const (
	ForHost      Certificate = "for-host"
	ForOtherHost Certificate = "for-other-host"
)

// BackendRequest went to one Ready pod behind a Service's port.
type BackendRequest struct {
	Service Ref    `json:"service"`
	Port    int32  `json:"port"`
	Pod     Caller `json:"pod"`
	// Path is empty for a connection with no request.
	Path UnscrubbedText `json:"path,omitempty"`
	// Root is true for the GET of /, which is sent besides that of the probe's path.
	Root bool `json:"root,omitempty"`
	// Unprobed is true for a GET to a port that has no HTTP probe now, and so may speak something else.
	Unprobed bool `json:"unprobed,omitempty"`
	Reply
}

// Volume lists a claim's files. It holds no file's content, and all its times are from the node's clock.
type Volume struct {
	Claim Ref    `json:"claim"`
	UID   string `json:"uid"`
	// Unlisted is true if the volume is not a folder of a node, so that its files are unknown.
	Unlisted bool `json:"unlisted,omitempty"`
	// NoAccessTimes is true if the file system does not record reads.
	NoAccessTimes bool `json:"noAccessTimes,omitempty"`
	// Count is of all files that are not empty. Files has all of a few, and a sample of many.
	Count int         `json:"count"`
	Files []FileTimes `json:"files,omitempty"`
}

// FileTimes is a file's name and times.
type FileTimes struct {
	// Path is within its volume. For a file on no claim, it is the path in the container.
	Path     UnscrubbedText `json:"path"`
	Created  time.Time      `json:"created"`
	Read     time.Time      `json:"read"`
	Modified time.Time      `json:"modified"`
	// Changed is when its content or its attributes last did.
	Changed time.Time `json:"changed"`
}

// PodFiles is what a running pod does with files.
type PodFiles struct {
	Pod       Caller `json:"pod"`
	Namespace string `json:"namespace"`
	// Started is when the node set the pod up, before its first container ran.
	Started time.Time  `json:"started"`
	Mounts  []Mount    `json:"mounts,omitempty"`
	Open    []OpenFile `json:"open,omitempty"`
	// Elsewhere is a sample of the files that it has written on no claim. They are looked for only if a claim seems unused.
	Elsewhere []FileTimes `json:"elsewhere,omitempty"`
}

// Mount is a claim or an emptyDir in one of a pod's containers.
type Mount struct {
	// Claim is a name in the pod's namespace. It is empty for an emptyDir.
	Claim    string         `json:"claim,omitempty"`
	Path     UnscrubbedText `json:"path"`
	Image    string         `json:"image"`
	ReadOnly bool           `json:"readOnly,omitempty"`
	// Init is true for an init container's. Those come last.
	Init bool `json:"init,omitempty"`
}

// OpenFile is a file that a process has open or mapped, or the folder that it works in.
type OpenFile struct {
	// Claim is empty if the file is on none. Path is then the one in the container.
	Claim  string         `json:"claim,omitempty"`
	Path   UnscrubbedText `json:"path"`
	Folder bool           `json:"folder,omitempty"`
	Write  bool           `json:"write,omitempty"`
}

// SharedClaim is a ReadWriteOnce claim that two running pods, of different revisions, had mounted for writing at once.
type SharedClaim struct {
	Claim Ref    `json:"claim"`
	Old   Caller `json:"old"`
	New   Caller `json:"new"`
	// Written are the paths of the files that the old pod still had open for writing after the new pod had opened them so.
	Written []UnscrubbedText `json:"written,omitempty"`
	// Locked is true if either pod held a lock on a file of the claim.
	Locked bool `json:"locked,omitempty"`
}
