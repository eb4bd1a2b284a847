package reference

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// addressBook holds each Service's ports, from before and after the step.
// Only a name and a port that are in it are kept, so no other part of a text can reach the evidence.
type addressBook map[object.Key][]Port

func newAddressBook(sources []Source, earlier *Graph) addressBook {
	book := addressBook{}
	for _, node := range cmp.Or(earlier, &Graph{}).Nodes {
		if node.Service != nil {
			book[node.Key] = slices.Clone(node.Service.Ports)
		}
	}
	for _, source := range sources {
		if source.Is("Service") {
			book[source.Key()] = append(book[source.Key()], serviceOf(source.Content()).Ports...)
		}
	}
	return book
}

// lookup resolves a host as a pod in the namespace would: SERVICE[.NAMESPACE[.svc...]], with or without a pod before
// it.
func (b addressBook) lookup(host, namespace string) (object.Key, bool) {
	host, _, _ = strings.Cut(host+".", ".svc.")
	var candidates []object.Key
	switch parts := strings.Split(strings.TrimRight(host, "."), "."); len(parts) {
	case 1:
		candidates = []object.Key{keyOf("Service", namespace, parts[0])}
	case 2:
		candidates = []object.Key{keyOf("Service", parts[1], parts[0]), keyOf("Service", namespace, parts[1])}
	case 3:
		candidates = []object.Key{keyOf("Service", parts[2], parts[1])}
	}
	for _, key := range candidates {
		if _, known := b[key]; known {
			return key, true
		}
	}
	return object.Key{}, false
}

var hostSetting = regexp.MustCompile(`(?i)^(.*)(host|hostname|addr|address)$`)

// addressesInSettings also reads a bare name under a setting such as DB_HOST, with the DB_PORT beside it.
func (r *reading) addressesInSettings(prefix string, settings map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		r.addressesIn(prefix+name, settings[name])
		if m := hostSetting.FindStringSubmatch(name); m != nil {
			r.address(prefix+name, settings[name], cmp.Or(settings[m[1]+"PORT"], settings[m[1]+"port"]), true)
		}
	}
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// addressesIn finds SCHEME://HOST, HOST:PORT and HOST.NAMESPACE.svc. A bare word may be anything.
func (r *reading) addressesIn(field, text string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for word := range strings.FieldsFuncSeq(line, endsAddress) {
			if !strings.Contains(word, ":") && !strings.Contains(word, ".svc") {
				continue
			}
			scheme, rest, isURL := strings.Cut(word, "://")
			if !isURL {
				scheme, rest = "", word
			}
			authority, _, _ := strings.Cut(strings.TrimLeft(rest, "/"), "/")
			host, port, _ := strings.Cut(authority[strings.LastIndex(authority, "@")+1:], ":")
			r.address(field, host, cmp.Or(port, defaultPorts[scheme]), isURL || strings.Contains(host, ".svc"))
		}
	}
}

func endsAddress(c rune) bool {
	isAlphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
	return !isAlphanumeric && !strings.ContainsRune("._-:/@", c)
}

// address adds a reference if the host is a Service. Unless it is surely a host, the port must be that Service's too:
// redis:7 is an image.
func (r *reading) address(field, host, port string, isHost bool) {
	service, known := r.services.lookup(host, r.Namespace)
	if !isNumber(port) || !hasPort(r.services[service], port) {
		port = ""
	}
	if known && (isHost || port != "") {
		r.name(Reference{Field: field, To: service, Port: port, Need: Presumed, InText: true})
	}
}

// shareAddresses moves the addresses in each ConfigMap to the workloads that read it, which are the clients.
func shareAddresses(nodes []Node) {
	configMaps, read := map[object.Key]*Node{}, map[*Node]bool{}
	for i, node := range nodes {
		if kindOf(node.Key) == "ConfigMap" {
			configMaps[node.Key] = &nodes[i]
		}
	}
	for i, node := range nodes {
		client := reading{Node: node}
		for _, use := range node.Names {
			configMap := configMaps[use.To]
			if configMap == nil || node.Pods == nil {
				continue
			}
			read[configMap] = true
			for _, address := range configMap.Names {
				if address.InText && (use.Key == "" || address.Field == "key "+use.Key) {
					address.Field += " of ConfigMap " + configMap.Name
					client.name(address)
				}
			}
		}
		nodes[i].Names = client.Names
	}
	for configMap := range read {
		configMap.Names = slices.DeleteFunc(configMap.Names, func(r Reference) bool { return r.InText })
	}
}
