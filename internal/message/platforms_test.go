package message

import "testing"

func TestAUserIDNamesItsPlatform(t *testing.T) {
	const id26 = "abcdefghijklmnopqrstuvwxyz"
	for typed, want := range map[string]Address{
		"U012AB3CD": {Platform: Slack, ID: "U012AB3CD"}, "W1": {Platform: Slack, ID: "W1"}, "slack:U_1": {Platform: Slack, ID: "U_1"},
		id26: {Platform: Mattermost, ID: id26}, "mattermost:x": {Platform: Mattermost, ID: "x"},
		"U_1": {}, "terminal:alice": {}, "slack:": {}, "slack:a b": {}, "alice": {}, "@U012AB3CD": {}, "U012AB3CD\n": {},
	} {
		if got, ok := ParseUserID(typed); got != want || ok != (want != Address{}) {
			t.Errorf("%q gave %v, %t; want %v", typed, got, ok, want)
		}
	}
}
