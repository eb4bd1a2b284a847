package capture

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Secrets is what some rendered objects keep secret. It finds the secrets whose keys do not say what they are.
type Secrets struct {
	// data is the text of the Secrets, and shown is that of the other objects.
	data, shown string
	// values has the values of Secrets that no other object shows, and the passwords in any object.
	values   map[string]bool
	searched secret.Values
}

// SecretsOf reads the objects. What other objects show too, such as a user's name, is no secret.
func SecretsOf(objects []object.Object) *Secrets {
	others := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.GetKind() == "Secret" })
	shown, _ := object.Marshal(others) // they were parsed from YAML
	s := &Secrets{shown: shown.String(), values: map[string]bool{}}
	var data strings.Builder
	for _, o := range objects {
		for _, password := range secret.Credentials(o.Object) {
			if !secret.IsWord(password) {
				s.add(password)
			}
		}
		for _, value := range object.SecretData(o) {
			data.WriteString(string(value) + "\n")
			for _, part := range append(secret.Inside(string(value)), strings.TrimSpace(string(value))) {
				if !strings.Contains(s.shown, part) {
					s.add(part)
				}
			}
		}
	}
	s.data = data.String()
	return s
}

func (s *Secrets) add(value string) {
	s.values[value] = true
	// A template has most lines of the file that it renders, so those of a file are not searched for.
	if !strings.Contains(value, "\n") {
		s.searched.Add(value)
	}
}

// has reports whether a text is one of the secrets, or holds one.
func (s *Secrets) has(text string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(text) // as it stands in a Secret among a chart's extra objects
	return s.values[strings.TrimSpace(text)] || s.values[strings.TrimSpace(string(decoded))] || s.searched.Find(text) != nil
}

// areIn reports whether a file holds one of the secrets.
func (s *Secrets) areIn(file []byte) bool {
	for value := range s.values {
		if !strings.Contains(value, "\n") {
			continue
		}
		// The last character of the base64 depends on whether a line end follows.
		encoded := base64.RawStdEncoding.EncodeToString([]byte(value))
		if bytes.Contains(file, []byte(value)) || bytes.Contains(file, []byte(encoded[:len(encoded)-1])) {
			return true
		}
	}
	return s.searched.Find(string(file)) != nil
}

// Hold reports whether a value is one of the secrets, or is a part of a Secret's text that no other object shows.
func (s *Secrets) Hold(value string) bool {
	if s.has(value) {
		return true
	}
	var wanted secret.Values
	wanted.Add(value)
	return !secret.IsWord(value) && wanted.Find(s.data) != nil && wanted.Find(s.shown) == nil
}
