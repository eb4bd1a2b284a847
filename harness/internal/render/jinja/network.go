package jinja

import (
	"math/big"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

func networkFilters() map[string]filter {
	return map[string]filter{"urlsplit": splitURL, "ipaddr": queryAddresses, "ipwrap": wrapAddresses}
}

func splitURL(in value, c *call) value {
	u, err := url.Parse(c.text(in))
	if err != nil {
		c.fail("urlsplit was given a text that is not a URL") // err would quote it, password and all
	}
	orNone := func(text string) value {
		if text == "" {
			return nil
		}
		return text
	}
	var port value
	if n, ok := parseInteger(u.Port(), 10); ok {
		port = n
	}
	location := u.Host
	if u.User != nil {
		location = u.User.String() + "@" + location
	}
	password, _ := u.User.Password()
	parts := newDict()
	parts.set("fragment", u.EscapedFragment())
	parts.set("hostname", orNone(strings.ToLower(u.Hostname())))
	parts.set("netloc", location)
	parts.set("password", orNone(password))
	parts.set("path", u.Opaque+u.EscapedPath())
	parts.set("port", port)
	parts.set("query", u.RawQuery)
	parts.set("scheme", u.Scheme)
	parts.set("username", orNone(u.User.Username()))
	query := c.text(c.optional(0, "query", ""))
	if query == "" {
		return parts
	}
	part, ok := parts.values[query]
	if !ok {
		c.fail("a URL has no part %q", query)
	}
	return part
}

// parseNetwork takes an address with or without a prefix length.
func parseNetwork(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	return network, err == nil
}

// wrapAddresses puts brackets around IPv6 addresses, and leaves all else alone.
func wrapAddresses(in value, c *call) value {
	wrap := func(v value) value {
		text, _ := c.defined(v).(string)
		network, ok := parseNetwork(text)
		if !ok || network.Addr().Is4() {
			return v
		}
		wrapped := "[" + network.Addr().String() + "]"
		if strings.Contains(text, "/") {
			wrapped += "/" + strconv.Itoa(network.Bits())
		}
		return wrapped
	}
	if _, isList := in.(*list); !isList {
		return wrap(in)
	}
	items := c.items(in)
	for i, item := range items {
		items[i] = wrap(item)
	}
	return listOf(items)
}

// queryAddresses is ipaddr. Of a list, it keeps the answers that there are.
func queryAddresses(in value, c *call) value {
	query := c.text(c.optional(0, "query", ""))
	if _, isList := in.(*list); !isList {
		return c.queryAddress(in, query)
	}
	answers := &list{}
	for _, item := range c.items(in) {
		if answer := c.queryAddress(item, query); c.truth(answer) {
			answers.items = append(answers.items, answer)
		}
	}
	return answers
}

// queryAddress gives false for what is not an address, and none for a query that it has no answer to.
func (c *call) queryAddress(in value, query string) value {
	text := c.text(in)
	network, ok := parseNetwork(text)
	if !ok {
		return false
	}
	if index, isIndex := parseInteger(query, 10); isIndex {
		if network.IsSingleIP() {
			return text
		}
		return nthAddress(network, index)
	}
	// The first address of a network names the network and no host, unless there are only one or two.
	isNetwork := network == network.Masked() && !network.IsSingleIP()
	switch query {
	case "":
		return text
	case "net":
		if isNetwork {
			return network.String()
		}
	case "address":
		if !isNetwork || network.Addr().BitLen()-network.Bits() == 1 || network.Addr().Is6() {
			return network.Addr().String()
		}
	case "network":
		return network.Masked().Addr().String()
	case "prefix":
		return network.Bits()
	default:
		c.fail("ipaddr takes a number, address, net, network or prefix here, and not %q", query)
	}
	return nil
}

// nthAddress counts from the end if index is negative, and gives false past either end.
func nthAddress(network netip.Prefix, index int) value {
	first := network.Masked().Addr()
	size, offset := new(big.Int).Lsh(big.NewInt(1), uint(first.BitLen()-network.Bits())), big.NewInt(int64(index))
	if index < 0 {
		offset.Add(offset, size)
	}
	if offset.Sign() < 0 || offset.Cmp(size) >= 0 {
		return false
	}
	bytes := first.AsSlice()
	address, _ := netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(bytes)).FillBytes(bytes)) // the length is an address's
	return netip.PrefixFrom(address, network.Bits()).String()
}
