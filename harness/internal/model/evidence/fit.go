package evidence

// Fitting is what was done to make a stack run in kind.
type Fitting struct {
	Adapted    []Adaptation `json:"adapted,omitempty"`
	NotStarted []NotStarted `json:"notStarted,omitempty"`
	// Unmet is what only the new revision needs, and so has no stand-in.
	Unmet []UnscrubbedText `json:"unmet,omitempty"`
}

// Adaptation is something that the starting stack needs and kind lacks, with what stands in for it.
type Adaptation struct {
	Needs UnscrubbedText `json:"needs"`
	Gets  UnscrubbedText `json:"gets"`
}

// NotStarted is a release that is applied with no pods, or a kind that has no controller and whose objects change.
type NotStarted struct {
	Name string         `json:"name"`
	Why  UnscrubbedText `json:"why"`
	// Accepted is true if applyOnly names it.
	Accepted bool `json:"accepted,omitempty"`
	// Changed is true if it is a part of the change.
	Changed bool `json:"changed,omitempty"`
}
