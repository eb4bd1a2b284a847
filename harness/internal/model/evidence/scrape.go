package evidence

// Scrape is a GET of a workload's metrics, as a monitor or an annotation asks for it.
type Scrape struct {
	// By is the monitor, or the Service or workload that has the annotation. Port is as it writes it.
	By       Ref            `json:"by"`
	Port     string         `json:"port"`
	Workload Ref            `json:"workload"`
	Scheme   string         `json:"scheme"`
	Path     UnscrubbedText `json:"path"`
	Reply
}
