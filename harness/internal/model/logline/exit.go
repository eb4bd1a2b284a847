package logline

import "time"

// relevance is how long before a program's last line an error may still explain its exit.
const relevance = 15 * time.Second

// Ending follows one run of a program, to find the line that explains its exit. That is seldom the last one:
// a stack trace, a usage text or a word of shutting down comes after it.
type Ending struct {
	gravest  string
	severity Severity
	at       time.Time
	last     string
}

// Add takes the next line.
func (e *Ending) Add(at time.Time, line string, severity Severity) {
	if at.Sub(e.at) > relevance {
		e.gravest, e.severity = "", Ordinary
	}
	if severity > Ordinary && severity >= e.severity {
		e.gravest, e.severity, e.at = line, severity, at
	}
	if line != "" {
		e.last = line
	}
}

// Quote is text to put after the exit code. It is empty for an empty log.
func (e *Ending) Quote() string {
	switch {
	case e.last == "":
		return ""
	case e.gravest == "" || e.gravest == e.last:
		return LastLine + e.last
	case e.severity >= Fatal:
		return "; it logged: " + e.gravest
	}
	// An error may be one that the program had lived with.
	return "; it logged: " + e.gravest + LastLine + e.last
}

// LastLine comes before the last line in a quote.
const LastLine = "; its last line: "
