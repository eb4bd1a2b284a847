package evidence

// Pulls is how a run got its images.
type Pulls struct {
	// Uncached says why the nodes could not use the image cache.
	Uncached    UnscrubbedText   `json:"uncached,omitempty"`
	Fetches     []Fetch          `json:"fetches,omitempty"`
	Stale       []StaleImage     `json:"stale,omitempty"`
	Unconfirmed []UnconfirmedTag `json:"unconfirmed,omitempty"`
	// Undelivered holds an error for each time that a node asked for a local build and did not get it.
	Undelivered []UnscrubbedText `json:"undelivered,omitempty"`
}

// Fetch is one wait for a registry.
type Fetch struct {
	Window
	// Repository is in full: docker.io/library/traefik.
	Repository string `json:"repository"`
	// ForNode is true if a node was waiting. Any other fetch was made ahead of the step that needs it.
	ForNode bool           `json:"forNode,omitempty"`
	Error   UnscrubbedText `json:"error,omitempty"`
	// Unanswered is true if the wait had not ended, or was given up, so it says nothing of whether the registry serves
	// the image.
	Unanswered bool `json:"unanswered,omitempty"`
}

// StaleImage is one that the run took from the engine, which pulled it before its tag moved.
type StaleImage struct {
	Image string `json:"image"`
	// Published is the digest that the tag names in the registry.
	Published string `json:"published"`
}

// UnconfirmedTag is one whose registry failed, so that the run took the digest that it named in an earlier run.
type UnconfirmedTag struct {
	Image  string         `json:"image"`
	Digest string         `json:"digest"`
	Error  UnscrubbedText `json:"error"`
}
