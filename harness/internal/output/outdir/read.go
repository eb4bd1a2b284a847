package outdir

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const maxReportBytes = 256 << 20

// ReadJSON reads a file that WriteJSON wrote, in this version of the format. Its error is input.Problems.
func ReadJSON[T any](file string) (value T, err error) {
	var head struct{ APIVersion string }
	data, err := input.ReadFile(file, maxReportBytes)
	data = input.ToUTF8(data)
	if err == nil {
		err = cmp.Or(json.Unmarshal(data, &head), json.Unmarshal(data, &value))
	}
	if err == nil && head.APIVersion != scenario.APIVersion {
		err = fmt.Errorf("its apiVersion is %q, and this rehearse reads %s", head.APIVersion, scenario.APIVersion)
	}
	if err != nil {
		return value, input.Problems{{Pos: input.Pos{File: file}, Message: err.Error()}}
	}
	return value, nil
}
