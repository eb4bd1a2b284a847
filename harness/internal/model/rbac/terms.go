package rbac

import (
	"regexp"
	"strings"
)

// Terms is a pattern for the parts of a message or an audit event that a rule is worked out from.
// They hold only fixed words and the names of accounts, APIs and objects.
const Terms = `system:serviceaccount:[a-z0-9-]+:[a-z0-9.-]+|` +
	`(?:[a-z0-9.-]+(?: ` + inQuotes + `)? is )?forbidden: [Uu]ser|` +
	`cannot [a-z]+ resource ` + inQuotes + ` in API group ` + inQuotes + `(?: in the namespace ` + inQuotes + `| at the cluster scope)?|` +
	`is attempting to grant RBAC permissions not currently held:|cannot set blockOwnerDeletion|` +
	`\{(?:(?:APIGroups|Resources|ResourceNames|NonResourceURLs|Verbs):\[(?:` + inQuotes + ` ?)*\](?:, )?)+\}|` +
	`"objectRef":\{(?:"\w+":` + inQuotes + `,?)+\}`

const inQuotes = `\\*"[\w*./:-]*\\*"`

var terms = regexp.MustCompile(Terms)

// OnlyTerms leaves out of a message all that a program may have added to it.
func OnlyTerms(message string) string { return strings.Join(terms.FindAllString(message, -1), " ") }
