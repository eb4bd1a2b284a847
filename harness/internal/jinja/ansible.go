package jinja

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
	"sigs.k8s.io/yaml"
)

// A filter gives any of the values that a template has.
type filter func(in *exec.Value, args *exec.VarArgs) (any, error)

var ansibleFilters = map[string]filter{
	"regex_replace": regexReplace,
	"regex_search": func(in *exec.Value, args *exec.VarArgs) (any, error) {
		pattern, err := compile(args)
		if len(args.Args) > 1 {
			err = errors.New("regex_search takes no groups here")
		}
		if err != nil || !pattern.MatchString(in.String()) {
			return nil, err
		}
		return pattern.FindString(in.String()), nil
	},
	"bool": func(in *exec.Value, _ *exec.VarArgs) (any, error) {
		return slices.Contains([]string{"yes", "on", "1", "true"}, strings.ToLower(in.String())), nil
	},
	"b64encode": func(in *exec.Value, _ *exec.VarArgs) (any, error) {
		return base64.StdEncoding.EncodeToString([]byte(in.String())), nil
	},
	"b64decode": func(in *exec.Value, _ *exec.VarArgs) (any, error) {
		data, err := base64.StdEncoding.DecodeString(in.String())
		return string(data), err
	},
	"ternary": func(in *exec.Value, args *exec.VarArgs) (any, error) {
		if len(args.Args) != 2 {
			return nil, errors.New("ternary takes two values")
		} else if in.IsTrue() {
			return args.Args[0].Interface(), nil
		}
		return args.Args[1].Interface(), nil
	},
	"split": func(in *exec.Value, args *exec.VarArgs) (any, error) {
		if len(args.Args) == 0 {
			return strings.Fields(in.String()), nil
		}
		return strings.Split(in.String(), args.First().String()), nil
	},
	"mandatory":    func(in *exec.Value, _ *exec.VarArgs) (any, error) { return in.Interface(), nil },
	"to_yaml":      toYAML,
	"to_nice_yaml": toYAML,
}

// toYAML gives the same data as Ansible's, though not always the same indentation.
func toYAML(in *exec.Value, _ *exec.VarArgs) (any, error) {
	text, err := yaml.Marshal(in.ToGoSimpleType(false))
	return string(text), err
}

func filters() *exec.FilterSet {
	own := map[string]exec.FilterFunction{"default": defaultFilter, "d": defaultFilter}
	own["to_json"], _ = builtins.Filters.Get("tojson")
	for name, f := range ansibleFilters {
		own[name] = func(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
			if in.IsError() {
				return in
			}
			out, err := f(in, args)
			if err != nil {
				return exec.AsValue(err)
			}
			return exec.AsValue(out)
		}
	}
	return exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters).Update(exec.NewFilterSet(own))
}

// isUndefined tells a missing variable or key from the other errors, which gonja's default and defined would hide too.
func isUndefined(in *exec.Value) bool { return in.IsError() && !unknownName.MatchString(in.Error()) }

func defaultFilter(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if isUndefined(in) || !in.IsError() && argument(args, 1, "boolean", false).IsTrue() && !in.IsTrue() {
		return argument(args, 0, "default_value", "")
	}
	return in
}

func argument[T string | bool](args *exec.VarArgs, position int, name string, fallback T) *exec.Value {
	if position < len(args.Args) {
		return args.Args[position]
	}
	return args.GetKeywordArgument(name, fallback)
}

func compile(args *exec.VarArgs) (*regexp.Regexp, error) {
	pattern := argument(args, 0, "pattern", "").String()
	for name, flag := range map[string]string{"ignorecase": "(?i)", "multiline": "(?m)"} {
		if args.GetKeywordArgument(name, false).IsTrue() {
			pattern = flag + pattern
		}
	}
	return regexp.Compile(pattern)
}

var pythonGroup = regexp.MustCompile(`\\(\d+)|\\g<(\w+)>`)

func regexReplace(in *exec.Value, args *exec.VarArgs) (any, error) {
	pattern, err := compile(args)
	if err != nil {
		return nil, err
	}
	replacement := strings.ReplaceAll(argument(args, 1, "replacement", "").String(), "$", "$$")
	return pattern.ReplaceAllString(in.String(), pythonGroup.ReplaceAllString(replacement, "$${$1$2}")), nil
}

type test = func(*exec.Evaluator, *exec.Value, *exec.VarArgs) (bool, error)

// gonja hands these an undefined variable as if it were a value.
var laxTests = strings.Fields(`boolean callable divisibleby eq equalto == even false float ge >= gt greaterthan > in integer
	iterable le <= lower lt lessthan < mapping ne != none number odd sameas sequence string true upper`)

func tests() *exec.TestSet {
	matches := func(anywhere bool) test {
		return func(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) (bool, error) {
			pattern, err := compile(args)
			if err != nil {
				return false, err
			}
			at := pattern.FindStringIndex(in.String())
			return at != nil && (anywhere || at[0] == 0), nil
		}
	}
	strict := map[string]test{"version": version, "version_compare": version, "match": matches(false), "search": matches(true)}
	for _, name := range laxTests {
		strict[name] = func(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) (bool, error) {
			stock := exec.Evaluator{Config: e.Config, Loader: e.Loader, Environment: &exec.Environment{Context: e.Environment.Context, Tests: builtins.Tests}}
			result := stock.ExecuteTestByName(name, in, args)
			if result.IsError() {
				return false, result
			}
			return result.IsTrue(), nil
		}
	}
	own := map[string]exec.TestFunction{}
	for name, t := range strict {
		own[name] = func(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) (bool, error) {
			if in.IsError() {
				return false, in
			}
			return t(e, in, args)
		}
	}
	for name, want := range map[string]bool{"defined": false, "undefined": true} {
		own[name] = func(_ *exec.Evaluator, in *exec.Value, _ *exec.VarArgs) (bool, error) {
			if in.IsError() && !isUndefined(in) {
				return false, in
			}
			return in.IsError() == want, nil
		}
	}
	return exec.NewTestSet(map[string]exec.TestFunction{}).Update(builtins.Tests).Update(exec.NewTestSet(own))
}

// orders holds the results of a comparison that satisfy each operator.
var orders = map[string][]int{
	"<": {-1}, "lt": {-1}, "<=": {-1, 0}, "le": {-1, 0}, ">": {1}, "gt": {1}, ">=": {0, 1}, "ge": {0, 1},
	"==": {0}, "=": {0}, "eq": {0}, "!=": {-1, 1}, "<>": {-1, 1}, "ne": {-1, 1},
}

func version(_ *exec.Evaluator, in *exec.Value, args *exec.VarArgs) (bool, error) {
	a, b, operator := in.String(), args.First().String(), "eq"
	// gonja reads a test's arguments as one tuple.
	if pair := args.First(); pair.IsList() && pair.Len() != 2 {
		return false, errors.New("version takes a version and an operator")
	} else if pair.IsList() {
		b, operator = pair.Index(0).String(), pair.Index(1).String()
	}
	if a == "" || b == "" || orders[operator] == nil {
		return false, fmt.Errorf("cannot compare versions as %q %s %q", a, operator, b)
	}
	order, err := compareLoosely(a, b)
	return slices.Contains(orders[operator], order), err
}

var versionPart = regexp.MustCompile(`\d+|[a-z]+|[^\da-z.]+`)

// compareLoosely is Ansible's default: part by part, where a number and a word cannot be compared. So v3.29.1 against 3.28.0 is an error.
func compareLoosely(a, b string) (int, error) {
	x, y := versionPart.FindAllString(a, -1), versionPart.FindAllString(b, -1)
	for i := range min(len(x), len(y)) {
		m, wordX := strconv.Atoi(x[i])
		n, wordY := strconv.Atoi(y[i])
		order := cmp.Compare(m, n)
		if (wordX == nil) != (wordY == nil) {
			return 0, fmt.Errorf("versions %q and %q cannot be compared: one has %q where the other has %q", a, b, x[i], y[i])
		} else if wordX != nil {
			order = cmp.Compare(x[i], y[i])
		}
		if order != 0 {
			return order, nil
		}
	}
	return cmp.Compare(len(x), len(y)), nil
}
