package action

import "fmt"

// Outputs are the commands', by the name of their file in the evidence.
type Outputs map[string]*Output

func (o Outputs) of(step int, command string) *Output {
	name := fmt.Sprintf("step-%d-%s.log", step, command)
	if o[name] == nil {
		o[name] = &Output{}
	}
	return o[name]
}

// Output keeps the end of a command's output.
type Output struct{ data []byte }

func (o *Output) Write(p []byte) (int, error) {
	const kept = 1 << 20
	o.data = append(o.data, p...)
	o.data = o.data[max(0, len(o.data)-kept):]
	return len(p), nil
}

func (o *Output) String() string { return string(o.data) }
