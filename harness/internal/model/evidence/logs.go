package evidence

import "time"

// Logs is what the running pods have logged as errors since the last observation.
type Logs struct {
	At time.Time `json:"at"`
	// Containers counts those whose logs were read.
	Containers int         `json:"containers"`
	Errors     []ErrorLine `json:"errors,omitempty"`
}

// ErrorLine stands for the lines of one container that differ only in their variable parts.
type ErrorLine struct {
	Pod       Caller `json:"pod"`
	Container string `json:"container"`
	// Pattern is a keyed digest of the parts that do not vary. The key is never saved.
	Pattern string `json:"pattern"`
	// Line is the last of them.
	Line UnscrubbedText `json:"line"`
	// Count takes the lines of one second as one. Previous is the time of the one before Last.
	Count    int       `json:"count"`
	First    time.Time `json:"first"`
	Previous time.Time `json:"previous,omitzero"`
	Last     time.Time `json:"last"`
}
