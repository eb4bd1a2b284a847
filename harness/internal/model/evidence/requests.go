package evidence

// Request is one that the scenario asks to have sent through a Service.
type Request struct {
	// Protocol is http, https or tcp.
	Protocol string `json:"protocol"`
	Port     int    `json:"port"`
	Host     string `json:"host,omitempty"`
	Path     string `json:"path,omitempty"`
	Status   int    `json:"status,omitempty"`
	// Body is text that the answer must hold.
	Body UnscrubbedText `json:"body,omitempty"`
}

// RequestSample stands for Count requests in a row with the same answer. The first was sent at From, the last at To.
type RequestSample struct {
	Window
	Count int `json:"count"`
	// Sent is false if the engine or the node kept them from being sent.
	Sent bool `json:"sent"`
	// Status is the HTTP status, or 0 if none came.
	Status    int            `json:"status,omitempty"`
	LacksBody bool           `json:"lacksBody,omitempty"`
	Error     UnscrubbedText `json:"error,omitempty"`
}

// RequestLog is the answers to one request, in order of time.
type RequestLog struct {
	// Index is that of its entry in the run's Availability.
	Index   int             `json:"index"`
	Samples []RequestSample `json:"samples,omitempty"`
	// Policy names a NetworkPolicy because of which the last requests went to the pods, from their own nodes.
	Policy string `json:"policy,omitempty"`
}
