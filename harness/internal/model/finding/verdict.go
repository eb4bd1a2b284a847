package finding

// Verdict is a scenario's result.
type Verdict string

// The verdicts.
const (
	Pass  Verdict = "pass"
	Fail  Verdict = "fail"
	Error Verdict = "error"
)

// Exit codes of the command.
const (
	ExitPass      = 0
	ExitFindings  = 1
	ExitBadInput  = 2
	ExitCannotSay = 3
)

// ExitCode is that of a command with this one verdict.
func (v Verdict) ExitCode() int {
	switch v {
	case Pass:
		return ExitPass
	case Fail:
		return ExitFindings
	}
	return ExitCannotSay
}
