package collect

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"k8s.io/client-go/util/cert"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// mostRedirects is how many are followed. A longer chain that repeats no address is not judged.
const mostRedirects = 8

// visit is a GET through one entrance.
type visit struct {
	at  evidence.Entrance
	url string
}

// routeClient asks as a browser would. The addresses that redirects name may hold tokens, and stay in here.
type routeClient struct {
	nodes     WorkNodes
	entrances map[evidence.Entrance]backend
	// order holds the entrances, sorted.
	order   []evidence.Entrance
	results map[visit]kind.ProbeResult
	// certificates is by the entrance and the host. A request that reuses a connection is shown none.
	certificates map[visit]evidence.Certificate
}

// fetch makes the visits, and those that their redirects lead to. Each is made once.
func (c *routeClient) fetch(ctx context.Context, visits []visit) error {
	c.results, c.certificates = map[visit]kind.ProbeResult{}, map[visit]evidence.Certificate{}
	for range mostRedirects + 1 {
		var batch batch
		var sent []visit
		for _, v := range visits {
			if _, done := c.results[v]; !done && c.entrances[v.at].pod != nil {
				c.results[v], sent = kind.ProbeResult{}, append(sent, v)
				batch.add(c.entrances[v.at], v.url)
			}
		}
		results, err := batch.send(ctx, c.nodes)
		if err != nil {
			return err
		}
		visits = nil
		for i, v := range sent {
			c.results[v] = results[i]
			c.noteCertificate(v, results[i].Certificates)
			if next, follows := c.next(v); follows {
				visits = append(visits, next)
			}
		}
	}
	return nil
}

func (v visit) host() visit {
	parsed, err := url.Parse(v.url)
	if err != nil {
		return v
	}
	return visit{v.at, parsed.Hostname()}
}

func (c *routeClient) noteCertificate(v visit, chain string) {
	shown, err := cert.ParseCertsPEM([]byte(chain))
	if err != nil {
		return
	}
	host := v.host()
	c.certificates[host] = evidence.ForOtherHost
	if shown[0].VerifyHostname(host.url) == nil {
		c.certificates[host] = evidence.ForHost
	}
}

// next gives where a redirect leads, if that is the same host on the same controller. No other server is ever asked.
func (c *routeClient) next(v visit) (_ visit, follows bool) {
	result := c.results[v]
	to, err := url.Parse(result.Location)
	if err != nil || result.Status/100 != 3 || to.Hostname() != v.host().url || to.User != nil {
		return visit{}, false
	}
	for _, e := range slices.Concat([]evidence.Entrance{v.at}, c.order) {
		isItsPort := to.Port() == "" || to.Port() == strconv.Itoa(int(e.Port))
		if e.Through == v.at.Through && e.Scheme == to.Scheme && isItsPort && c.entrances[e].pod != nil {
			return visit{e, e.Scheme + "://" + to.Hostname() + to.RequestURI()}, true
		}
	}
	return visit{}, false
}

// reply gives what came of a visit that was fetched.
func (c *routeClient) reply(v visit) evidence.RouteReply {
	reply := evidence.RouteReply{Entrance: v.at, Reply: replyOf(c.results[v]), Certificate: c.certificates[v.host()]}
	if c.entrances[v.at].pod == nil {
		reply.Error = "the controller has no ready pod on that port"
	}
	seen := map[visit]bool{v: true}
	for next, follows := c.next(v); follows; next, follows = c.next(next) {
		if seen[next] {
			reply.End = evidence.Reply{Error: "the redirects go round in a loop"}
			break
		}
		seen[next], reply.End = true, replyOf(c.results[next])
	}
	return reply
}
