package config

import (
	"slices"
	"strings"

	"gpubot/internal/text"
)

var (
	subscriptionID = text.NewPattern(`^(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$`)
	resourceGroup  = text.NewPattern(`^[\pL\pN_.()-]*[\pL\pN_()-]$`)
	currencyCode   = text.NewPattern(`^[A-Za-z]{3}$`)
)

func (c *Azure) check(s section) {
	s.need("the id that az account show prints", "subscription")
	s.match("subscription", c.Subscription, subscriptionID, "is not a subscription's id; use the one that az account show prints")
	s.match("prefix", c.Prefix, plainWord, "can't start a host's name; write it like az-")
	s.match("user", c.User, safeUser, unsafeUser)
	s.match("currency", c.Currency, currencyCode, "is not a currency code; write it like USD or EUR")
	for _, group := range c.ResourceGroups {
		if len([]rune(group)) > 90 || !resourceGroup.MatchString(group) {
			s.badEntryf("resource_groups", group, "%s is not the name of a resource group; give one for each entry", quote(group))
		}
	}
}

func (c Azure) overlaps(other Azure) bool {
	shared := func(group string) bool {
		return slices.ContainsFunc(other.ResourceGroups, func(g string) bool { return strings.EqualFold(g, group) })
	}
	eitherIsWhole := len(c.ResourceGroups) == 0 || len(other.ResourceGroups) == 0
	return strings.EqualFold(c.Subscription, other.Subscription) && (eitherIsWhole || slices.ContainsFunc(c.ResourceGroups, shared))
}

const labelMatcher = `\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*("([^"\\\n]|\\.)*"|'([^'\\\n]|\\.)*')\s*`

var (
	labelName     = text.NewPattern(`^[a-zA-Z_]\w*$`)
	labelMatchers = text.NewPattern(`^\{?` + labelMatcher + `(,` + labelMatcher + `)*,?\}?$`)
)

func (c *Prometheus) check(s section) {
	s.need("the server's address, like http://prometheus:9090", "url")
	c.URL = strings.TrimRight(c.URL, "/")
	s.match("filter", c.Filter, labelMatchers, `is not a list of label matchers; write it like cluster="hawk",rack=~"a.*"`)
	s.match("host_label", c.HostLabel, labelName, "is not a label's name; write it like node")
	checkTokens(s, "token", c.Token)
	if s.has("token") && s.has("username") {
		s.badf("token", "is set together with username; keep one way to sign in")
	} else {
		checkSignIn(s)
	}
	s.resolveIfAble("token", &c.Token)
	s.resolveIfAble("password", &c.Password)
}

func (c Prometheus) overlaps(other Prometheus) bool {
	return c.URL == other.URL && c.Filter == other.Filter
}
