package text

import "testing"

func TestAnAddressIsTakenApart(t *testing.T) {
	for address, want := range map[string][3]string{
		"":                       {},
		"rarity":                 {"", "rarity", ""},
		"ada@ad.org@rarity:2222": {"ada@ad.org", "rarity", "2222"},
		"ada@2001:db8::1":        {"ada", "2001:db8::1", ""},
		"[2001:db8::1]":          {"", "2001:db8::1", ""},
		"[2001:db8::1]:22":       {"", "2001:db8::1", "22"},
	} {
		if user, host, port := SplitAddress(address); [3]string{user, host, port} != want {
			t.Errorf("%q gave %q, %q and %q, want %q", address, user, host, port, want)
		}
	}
}
